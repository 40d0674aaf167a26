package dev.lockstep.data;

import dev.lockstep.internal.Require;
import java.util.function.Function;
import java.util.function.Supplier;

/** A dataset made of a function. */
record Source(
    long size,
    int prefetch,
    boolean isPartition,
    Supplier<String> identity,
    Function<long[], Batch> reader)
    implements Dataset {
  Source {
    Require.atLeast("the size of a dataset", size, 0);
  }

  @Override
  public Batch read(long[] rows) {
    return reader.apply(rows);
  }

  @Override
  public String fingerprint() {
    return identity.get();
  }
}
