package dev.lockstep.jobs.internal.table;

import dev.lockstep.data.Blocks;
import dev.lockstep.internal.Disk;
import dev.lockstep.model.internal.Features;
import dev.lockstep.model.internal.RowEncoder;
import dev.lockstep.model.internal.Target;
import dev.lockstep.tensor.Scope;
import java.nio.file.Path;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Encodes rows into the numbered blocks of a folder. */
final class BlockWriter {
  private static final int BLOCK_BYTES = 16 << 20;

  private final Path folder;
  private final RowEncoder encoder;
  private int blocks;
  private long rows;

  BlockWriter(Path folder, Features features, Target target) {
    this.folder = folder;
    encoder = new RowEncoder(features, target, Integer.MAX_VALUE, BLOCK_BYTES);
    Disk.createFolder(folder);
  }

  void add(@Nullable Object[] cells) {
    encoder.add(cells);
    rows++;
    if (encoder.isFull()) {
      flush();
    }
  }

  /** Writes the last block, and returns the number of rows in all. */
  long finish() {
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
