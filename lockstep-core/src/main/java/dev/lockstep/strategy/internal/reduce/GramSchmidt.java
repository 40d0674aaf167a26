package dev.lockstep.strategy.internal.reduce;

import java.util.BitSet;

/**
 * Makes a few vectors orthonormal. It works in double precision and in Java, so every CPU gives the
 * same bits.
 */
final class GramSchmidt {
  /**
   * What is left of a vector, as a share of the longest, below which it counts as nothing. The
   * direction of less would be largely rounding, which differs from layout to layout.
   */
  private static final double NEGLIGIBLE = 1e-3;

  private GramSchmidt() {}

  /**
   * In place, for {@code count} vectors that lie end to end. One that adds nothing to those before
   * it becomes zeros, and the result has its number. What is not finite stays so.
   */
  static BitSet orthonormalise(float[] values, int count) {
    int length = values.length / count;
    double[][] vectors = new double[count][length];
    double longest = 0;
    for (int i = 0; i < count; i++) {
      for (int at = 0; at < length; at++) {
        vectors[i][at] = values[i * length + at];
      }
      longest = Math.max(longest, Math.sqrt(dot(vectors[i], vectors[i])));
    }
    BitSet dropped = new BitSet();
    for (int i = 0; i < count; i++) {
      double[] vector = vectors[i];
      for (int before = 0; before < i; before++) {
        subtract(vector, dot(vector, vectors[before]), vectors[before]);
      }
      double norm = Math.sqrt(dot(vector, vector));
      dropped.set(i, norm == 0 || norm < NEGLIGIBLE * longest);
      double factor = dropped.get(i) ? 0 : 1 / norm;
      for (int at = 0; at < length; at++) {
        vector[at] *= factor;
        values[i * length + at] = (float) vector[at];
      }
    }
    return dropped;
  }

  private static double dot(double[] one, double[] other) {
    double sum = 0;
    for (int at = 0; at < one.length; at++) {
      sum += one[at] * other[at];
    }
    return sum;
  }

  private static void subtract(double[] from, double factor, double[] vector) {
    for (int at = 0; at < from.length; at++) {
      from[at] -= factor * vector[at];
    }
  }
}
