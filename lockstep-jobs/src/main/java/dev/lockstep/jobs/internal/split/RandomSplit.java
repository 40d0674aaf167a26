package dev.lockstep.jobs.internal.split;

import dev.lockstep.internal.Seeds;
import java.util.Optional;
import java.util.function.LongToIntFunction;
import org.jspecify.annotations.Nullable;

/** A {@link HoldOut} in each partition. A fraction of 0 holds out no row, and one of 1 all. */
public record RandomSplit(double fraction, long seed, boolean seedsEachPartition) implements Split {
  @Override
  public Optional<String> column() {
    return Optional.empty();
  }

  @Override
  public long key(@Nullable Object cell) {
    return 0;
  }

  @Override
  public LongToIntFunction parts(int partition) {
    HoldOut holdOut =
        new HoldOut(fraction, seedsEachPartition ? Seeds.next(seed, partition) : seed);
    return key -> holdOut.next() ? HELD_OUT : TRAINING;
  }
}
