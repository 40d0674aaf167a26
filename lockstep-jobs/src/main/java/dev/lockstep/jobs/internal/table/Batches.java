package dev.lockstep.jobs.internal.table;

import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.NumberList;
import dev.lockstep.model.internal.cells.Values;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Cuts chunks into batches of a fixed number of rows, or fewer where their cells are huge. */
final class Batches {
  private static final long MOST_BYTES = 16 << 20;
  private static final int BYTES_OF_BOXED_ELEMENT = 56;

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
    long bytes = 0;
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
      bytes += wanted > 0 && count == current.rows() ? cellBytes(current) : 0;
    } while (wanted > 0 && bytes <= MOST_BYTES);
    return slices;
  }

  /** Roughly what its lists and texts take of the heap. */
  private static long cellBytes(Chunk chunk) {
    long bytes = 0;
    for (Values column : chunk.columns()) {
      for (int row = 0; row < column.size(); row++) {
        Object cell = column.code(row) >= 0 ? column.cell(row) : null;
        if (cell instanceof List<?> list) {
          bytes +=
              (long) list.size()
                  * (list instanceof NumberList ? Double.BYTES : BYTES_OF_BOXED_ELEMENT);
        } else if (cell instanceof String text) {
          bytes += text.length();
        }
      }
    }
    return bytes;
  }
}
