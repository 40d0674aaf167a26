package dev.lockstep.jobs.internal.prediction;

import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Seeds;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Features;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A seeded sample of a table of unknown length, in which every row is as likely as any other. Once
 * it is filled, any number of threads may read it.
 */
final class Reservoir implements Dataset {
  private final Features features;
  private final BatchLayout layout;
  private final int capacity;
  private final List<EncodedRows> kept = new ArrayList<>();
  private long offered;

  Reservoir(Features features, BatchLayout layout, int capacity) {
    this.features = features;
    this.layout = layout;
    this.capacity = capacity;
  }

  /** Takes the table's next rows. */
  void offer(EncodedRows rows) {
    for (int row = 0; row < rows.rows(); row++) {
      offered++;
      long place =
          kept.size() < capacity ? kept.size() : Math.floorMod(Seeds.next(0, offered), offered);
      if (place < capacity) {
        if (place == kept.size()) {
          kept.add(new EncodedRows(layout, 1));
        }
        kept.get((int) place).clear();
        kept.get((int) place).add(rows, row, 1);
      }
    }
  }

  long offered() {
    return offered;
  }

  @Override
  public long size() {
    return kept.size();
  }

  @Override
  public Batch read(long[] rows) {
    EncodedRows batch = new EncodedRows(layout, rows.length);
    Arrays.stream(rows).forEach(row -> batch.add(kept.get((int) row), 0, 1));
    return features.finish(batch.toBatch());
  }
}
