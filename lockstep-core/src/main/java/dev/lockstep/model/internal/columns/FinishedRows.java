package dev.lockstep.model.internal.columns;

import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;

/**
 * Staged rows, as a model takes them. A trainer on the CPU reads the {@code stored} ones instead,
 * so that its plan converts and scales them in the pass that takes them in.
 */
public record FinishedRows(Dataset stored, Features features) implements Dataset {
  /** As {@link Datasets#partition}. */
  public FinishedRows asPartition() {
    return new FinishedRows(Datasets.partition(stored), features);
  }

  @Override
  public long size() {
    return stored.size();
  }

  @Override
  public Batch read(long[] rows) {
    return features.finish(stored.read(rows));
  }

  @Override
  public int prefetch() {
    return stored.prefetch();
  }

  @Override
  public boolean isPartition() {
    return stored.isPartition();
  }

  @Override
  public String fingerprint() {
    return stored.fingerprint();
  }
}
