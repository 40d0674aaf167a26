package dev.lockstep.jobs.internal.events;

import dev.lockstep.data.Batch;
import dev.lockstep.data.Blocks;
import dev.lockstep.internal.Disk;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes blocks of all events' items, and of the rows that say which of them a user's window or
 * history has.
 */
final class HistoryWriter {
  static final String EVENTS = "events";
  static final String TRAIN = "train";
  static final String VALIDATION = "validation";
  static final String ITEM = "item";

  /** An input of two numbers: the place of a row's first event, and how many it has. */
  static final String SPAN = "span";

  private static final int EVENTS_OF_BLOCK = 1 << 21;
  private static final int BYTES_OF_BLOCK = 8 << 20;

  /** Rows that are written a block at a time. */
  final class Rows {
    private final String name;
    private final List<EncodedRows> columns = new ArrayList<>();
    private LongStream.Builder spans = LongStream.builder();
    private int held;
    long count;

    private Rows(String name) {
      this.name = name;
    }

    /** Of the last user's events, those from {@code from} up to {@code to}. */
    void add(int from, int to, @Nullable EncodedRows user) {
      spans.add(start + from).add(to - from);
      if (user != null) {
        columns.add(user);
      }
      count++;
      if (++held
          >= (layout == null
              ? BYTES_OF_BLOCK / 16
              : Math.min(1 << 16, layout.rowsIn(BYTES_OF_BLOCK)))) {
        flush();
      }
    }

    private void flush() {
      try (Scope scope = Scope.open()) {
        Tensors inputs = Tensors.none();
        if (layout != null && held > 0) {
          EncodedRows all = new EncodedRows(layout, held);
          columns.forEach(user -> all.add(user, 0, 1));
          inputs = all.toBatch().inputs();
        }
        write(name, inputs.with(SPAN, Tensor.of(spans.build().toArray(), held, 2)));
      }
      spans = LongStream.builder();
      columns.clear();
      held = 0;
    }
  }

  final Rows train = new Rows(TRAIN);
  final Rows validation = new Rows(VALIDATION);
  private final Path folder;
  private final @Nullable BatchLayout layout;
  private final long[] items = new long[EVENTS_OF_BLOCK];
  private int filled;
  private long start;
  private long end;
  private int blocks;

  HistoryWriter(Path folder, @Nullable Features users) {
    this.folder = folder;
    layout = users == null ? null : new BatchLayout(users, null);
  }

  /** The events of the next user. */
  void add(long[] history) {
    start = end;
    end += history.length;
    for (long item : history) {
      items[filled++] = item;
      if (filled == items.length) {
        flush();
      }
    }
  }

  void finish() {
    flush();
    train.flush();
    validation.flush();
  }

  private void flush() {
    try (Scope scope = Scope.open()) {
      write(EVENTS, Tensors.of(ITEM, Tensor.of(Arrays.copyOf(items, filled)).to(DType.INT32)));
    }
    filled = 0;
  }

  private void write(String part, Tensors inputs) {
    Batch rows = new Batch(inputs, Tensors.none());
    if (rows.rows() > 0) {
      Disk.createFolder(folder.resolve(part));
      Blocks.write(
          folder.resolve(part).resolve(String.format(Locale.ROOT, "%08d.safetensors", blocks++)),
          rows);
    }
  }
}
