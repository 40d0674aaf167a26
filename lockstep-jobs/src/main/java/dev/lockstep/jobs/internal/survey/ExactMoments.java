package dev.lockstep.jobs.internal.survey;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Moments from exact sums of powers, so that neither the order of the numbers nor their division
 * shows.
 */
final class ExactMoments extends Moments {
  private static final long serialVersionUID = 1;

  /** The last of a double's 53 bits has at least this power of two, if it is no 0 as a float. */
  private static final int LEAST_EXPONENT = -149 - 52;

  private static final int EXPONENTS = 149 + 129;
  private static final int BIAS = 1023 - 149;
  private static final long LOW = 0xFFFF_FFFFL;

  /** Where the limbs of each power start in a bin. Limb i counts units of 2^(32 i). */
  private static final int[] LIMBS = {0, 2, 5, 10};

  /** A limb gains under 2^42 from each number. */
  private static final int MOST_PENDING = 1 << 20;

  /** By power, from the first: the sum, in units of 2^(power × LEAST_EXPONENT). */
  private final BigInteger[] sums = {BigInteger.ZERO, BigInteger.ZERO, BigInteger.ZERO};

  /** By exponent and sign, the sums of the mantissas' powers that are not yet among the sums. */
  private long @Nullable [][] bins;

  private int pending;

  @Override
  void add(double value) {
    count++;
    long bits = Double.doubleToRawLongBits(value);
    int exponent = (int) ((bits >>> 52) & 0x7FF) - BIAS;
    if (exponent < 0) {
      return;
    }
    long[] limbs = bin(2 * exponent + (int) (bits >>> 63));
    long mantissa = (bits & ((1L << 52) - 1)) | (1L << 52);
    long square = mantissa * mantissa;
    long squareHigh = Math.multiplyHigh(mantissa, mantissa);
    long cube = square * mantissa;
    long carry = Math.multiplyHigh(square, mantissa) + ((square >> 63) & mantissa);
    long cubeHigh = squareHigh * mantissa;
    limbs[0] += mantissa & LOW;
    limbs[1] += mantissa >>> 32;
    limbs[2] += square & LOW;
    limbs[3] += square >>> 32;
    limbs[4] += squareHigh;
    limbs[5] += cube & LOW;
    limbs[6] += cube >>> 32;
    limbs[7] += (carry & LOW) + (cubeHigh & LOW);
    limbs[8] += (carry >>> 32) + (cubeHigh >>> 32);
    limbs[9] += Math.multiplyHigh(squareHigh, mantissa);
  }

  @Override
  void merge(Moments more) {
    ExactMoments other = (ExactMoments) more;
    other.settle();
    Arrays.setAll(sums, power -> sums[power].add(other.sums[power]));
    count += other.count;
  }

  @Override
  double moment(int power) {
    settle();
    BigInteger n = BigInteger.valueOf(count);
    // Each is the moment times that power of the count, and of the sums' unit.
    BigInteger total =
        switch (power) {
          case 1 -> sums[0];
          case 2 -> n.multiply(sums[1]).subtract(sums[0].pow(2));
          default ->
              n.multiply(
                      n.multiply(sums[2])
                          .subtract(BigInteger.valueOf(3).multiply(sums[0]).multiply(sums[1])))
                  .add(sums[0].pow(3).shiftLeft(1));
        };
    BigInteger divisor = n.max(BigInteger.ONE).shiftLeft(-LEAST_EXPONENT).pow(power);
    return new BigDecimal(total)
        .divide(new BigDecimal(divisor), MathContext.DECIMAL128)
        .doubleValue();
  }

  private long[] bin(int index) {
    if (++pending == MOST_PENDING) {
      settle();
    }
    if (bins == null) {
      bins = new long[2 * EXPONENTS][];
    }
    if (bins[index] == null) {
      bins[index] = new long[LIMBS[3]];
    }
    return bins[index];
  }

  private void settle() {
    for (int index = 0; bins != null && index < bins.length; index++) {
      for (int power = 1; bins[index] != null && power <= sums.length; power++) {
        BigInteger sum = BigInteger.ZERO;
        for (int limb = LIMBS[power] - 1; limb >= LIMBS[power - 1]; limb--) {
          sum = sum.shiftLeft(32).add(BigInteger.valueOf(bins[index][limb]));
        }
        boolean negative = index % 2 == 1 && power % 2 == 1;
        sums[power - 1] =
            sums[power - 1].add((negative ? sum.negate() : sum).shiftLeft(power * (index / 2)));
      }
    }
    bins = null;
    pending = 0;
  }
}
