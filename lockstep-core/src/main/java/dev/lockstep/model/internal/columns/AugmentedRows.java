package dev.lockstep.model.internal.columns;

import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Seeds;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;

/**
 * Staged rows to train on, whose pictures change with the seed and the row's number alone. Whoever
 * reads them with no seed, to score them, gets them as they are.
 */
record AugmentedRows(Dataset stored, List<ImageColumn> columns) implements Dataset {
  @Override
  public long size() {
    return stored.size();
  }

  @Override
  public Batch read(long[] rows) {
    return stored.read(rows);
  }

  @Override
  public Batch read(long[] rows, long seed) {
    Batch batch = stored.read(rows, seed);
    Tensors inputs = batch.inputs();
    for (ImageColumn column : columns) {
      byte[] pixels = inputs.get(column.input()).toBytes();
      for (int i = 0; i < rows.length; i++) {
        RandomGenerator random =
            new SplittableRandom(Seeds.next(Seeds.next(seed, rows[i]), column.name().hashCode()));
        for (Augmentation each : column.augment()) {
          each.apply(pixels, i * column.width(), column.channels(), column.size(), random);
        }
      }
      inputs =
          inputs.with(
              column.input(), Tensor.ofBytes(pixels, column.type(), rows.length, column.width()));
    }
    return new Batch(inputs, batch.labels());
  }

  @Override
  public int prefetch() {
    return stored.prefetch();
  }

  @Override
  public String fingerprint() {
    return stored.fingerprint();
  }
}
