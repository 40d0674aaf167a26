package dev.lockstep.jobs.internal.table;

import dev.lockstep.model.internal.Chunk;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Cuts chunks into batches of a fixed number of rows. */
final class Batches {
  private final Supplier<@Nullable Chunk> chunks;
  private final int rows;
  private @Nullable Chunk current;
  private int taken;

  /** With 0 {@code rows}, each chunk that has any is a batch. */
  Batches(Supplier<@Nullable Chunk> chunks, int rows) {
    this.chunks = chunks;
    this.rows = rows;
  }

  /** The slices that make up the next batch; none at the end. */
  List<Chunk> next() {
    List<Chunk> slices = new ArrayList<>();
    int wanted = rows;
    do {
      while (current == null || taken == current.rows()) {
        current = chunks.get();
        taken = 0;
        if (current == null) {
          return slices;
        }
      }
      int count = rows == 0 ? current.rows() : Math.min(wanted, current.rows() - taken);
      slices.add(current.slice(taken, count));
      taken += count;
      wanted -= count;
    } while (wanted > 0);
    return slices;
  }
}
