package dev.lockstep.data;

import dev.lockstep.internal.Require;
import java.util.function.Supplier;

/** A dataset made of a function. */
record Source(
    long size,
    int prefetch,
    int readers,
    boolean isPartition,
    boolean dropsRows,
    Supplier<String> identity,
    Reading reading)
    implements Dataset {
  interface Reading {
    Batch read(long[] rows, long seed);
  }

  Source {
    Require.atLeast("the size of a dataset", size, 0);
  }

  /** One that is read ahead as {@code like} is. */
  static Source like(
      Dataset like, long size, boolean isPartition, Supplier<String> identity, Reading reading) {
    return new Source(
        size, like.prefetch(), like.readers(), isPartition, like.dropsRows(), identity, reading);
  }

  @Override
  public Batch read(long[] rows) {
    return read(rows, 0);
  }

  @Override
  public Batch read(long[] rows, long seed) {
    return reading.read(rows, seed);
  }

  @Override
  public String fingerprint() {
    return identity.get();
  }
}
