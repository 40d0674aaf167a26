package dev.lockstep.jobs.internal.table;

import dev.lockstep.data.Blocks;
import dev.lockstep.internal.Disk;
import dev.lockstep.model.internal.Features;
import dev.lockstep.model.internal.RowEncoder;
import dev.lockstep.model.internal.Target;
import dev.lockstep.tensor.Scope;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Encodes rows into the numbered blocks of a folder. */
public final class BlockWriter {
  public static final int USUAL_BYTES = 16 << 20;

  private final Path folder;
  private final RowEncoder encoder;
  private int blocks;
  private long rows;

  public BlockWriter(Path folder, Features features, Target target, int blockBytes) {
    this.folder = folder;
    encoder = new RowEncoder(features, target, Integer.MAX_VALUE, blockBytes);
    Disk.createFolder(folder);
  }

  void add(@Nullable Object[] cells) {
    encoder.add(cells);
    rows++;
    if (encoder.isFull()) {
      flush();
    }
  }

  /**
   * Adds what {@link RowEncoder#takePacked} gave, which must fit in a block. Returns its first row.
   */
  public long addPacked(ByteBuffer packed, int count) {
    if (count > encoder.room()) {
      flush();
    }
    encoder.addPacked(packed, count);
    rows += count;
    return rows - count;
  }

  /** Writes the last block, and returns the number of rows in all. */
  public long finish() {
    if (encoder.rows() > 0) {
      flush();
    }
    return rows;
  }

  private void flush() {
    try (Scope scope = Scope.open()) {
      Blocks.write(
          folder.resolve(String.format(Locale.ROOT, "%08d.safetensors", blocks++)), encoder.take());
    }
  }
}
