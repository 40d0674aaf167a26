package dev.lockstep.data.internal;

import dev.lockstep.internal.Seeds;
import java.util.Objects;
import java.util.stream.LongStream;

/**
 * A random order of the numbers below {@code size} that takes no memory, so that a worker computes
 * only its own rows. It is a Feistel network over the next even number of bits, applied again until
 * the result is in range.
 */
public final class Permutation {
  private static final int ROUNDS = 6;

  /** Narrower halves give visibly uneven orders. */
  private static final int LEAST_HALF_BITS = 4;

  private final long size;
  private final int halfBits;
  private final long[] keys;

  public Permutation(long size, long seed) {
    this.size = size;
    halfBits = Math.max(LEAST_HALF_BITS, (Long.SIZE - Long.numberOfLeadingZeros(size - 1) + 1) / 2);
    keys = LongStream.range(0, ROUNDS).map(round -> Seeds.next(seed, round)).toArray();
  }

  public long at(long position) {
    long value = Objects.checkIndex(position, size);
    long mask = (1L << halfBits) - 1;
    do {
      long left = value >>> halfBits;
      long right = value & mask;
      for (long key : keys) {
        long mixed = left ^ (Seeds.mix(key + right) & mask);
        left = right;
        right = mixed;
      }
      value = (left << halfBits) | right;
    } while (value >= size || value < 0);
    return value;
  }
}
