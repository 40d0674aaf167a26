package dev.lockstep.model.internal.columns;

import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import java.util.List;

/**
 * Staged rows, as a model takes them. A trainer on the CPU reads the {@code stored} ones instead,
 * so that its plan converts and scales them in the pass that takes them in.
 */
public record FinishedRows(Dataset stored, Features features) implements Dataset {
  /** These rows to train on, with their pictures augmented. */
  public FinishedRows augmented() {
    List<ImageColumn> changed =
        features.of(ImageColumn.class).stream()
            .filter(column -> !column.augment().isEmpty())
            .toList();
    return changed.isEmpty()
        ? this
        : new FinishedRows(new AugmentedRows(stored, changed), features);
  }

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
  public Batch read(long[] rows, long seed) {
    return features.finish(stored.read(rows, seed));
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
