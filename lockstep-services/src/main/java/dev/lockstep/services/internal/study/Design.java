package dev.lockstep.services.internal.study;

import dev.lockstep.data.internal.Permutation;
import dev.lockstep.internal.Seeds;
import java.math.BigInteger;
import java.util.List;
import java.util.stream.Stream;

/**
 * Draws a simulation's parameters from its id and the seed. Validation's, whose ids are negative,
 * are always uniform.
 */
record Design(Method method, List<Space.Range> ranges, int simulations, long seed) {
  enum Method {
    UNIFORM,
    HALTON,
    /** Each run of {@code simulations} ids has one in every stratum of every parameter. */
    LATIN_HYPERCUBE
  }

  double[] parameters(long id) {
    double[] values = new double[ranges.size()];
    for (int axis = 0; axis < values.length; axis++) {
      Space.Range range = ranges.get(axis);
      values[axis] = range.low() + unit(id, axis) * (range.high() - range.low());
    }
    return values;
  }

  private double unit(long id, int axis) {
    double chance = uniform(0, id, axis);
    return switch (id < 0 ? Method.UNIFORM : method) {
      case UNIFORM -> chance;
      // Each axis is turned by its own amount, so that seeds differ.
      case HALTON -> (radicalInverse(id + 1, prime(axis)) + uniform(1, 0, axis)) % 1;
      case LATIN_HYPERCUBE -> {
        Permutation strata = new Permutation(simulations, derived(2, id / simulations, axis));
        yield (strata.at(id % simulations) + chance) / simulations;
      }
    };
  }

  private double uniform(int use, long id, int axis) {
    return (derived(use, id, axis) >>> 11) * 0x1p-53;
  }

  private long derived(int use, long id, int axis) {
    return Seeds.derive(seed, Seeds.Use.PARAMETERS, use, id, axis);
  }

  private static int prime(int index) {
    Stream<BigInteger> primes = Stream.iterate(BigInteger.TWO, BigInteger::nextProbablePrime);
    return primes.skip(index).findFirst().orElseThrow().intValue();
  }

  private static double radicalInverse(long number, int base) {
    double value = 0;
    double weight = 1.0 / base;
    for (long rest = number; rest > 0; rest /= base, weight /= base) {
      value += (double) (rest % base) * weight;
    }
    return value;
  }
}
