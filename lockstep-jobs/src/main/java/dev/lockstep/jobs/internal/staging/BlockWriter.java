package dev.lockstep.jobs.internal.staging;

import dev.lockstep.data.internal.BlockNames;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.tensor.internal.safetensors.SafetensorsWriter;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Collects encoded rows in the numbered blocks of a folder. It needs no libtorch. */
public final class BlockWriter {
  public static final int USUAL_BYTES = 16 << 20;

  private final Path folder;
  private final EncodedRows block;

  /** Of the last block, which goes to the disk while the next is filled. */
  private CompletableFuture<Boolean> durable = CompletableFuture.completedFuture(true);

  private int blocks;
  private long rows;

  public BlockWriter(Path folder, BatchLayout layout, int blockBytes) {
    this.folder = folder;
    block = new EncodedRows(layout, layout.rowsIn(blockBytes));
    Disk.createFolder(folder);
  }

  /** Adds so many rows from {@code from} on. */
  public void add(EncodedRows encoded, int from, int count) {
    for (int done = 0; done < count; ) {
      int some = Math.min(count - done, block.room());
      block.add(encoded, from + done, some);
      done += some;
      if (block.room() == 0) {
        flush();
      }
    }
    rows += count;
  }

  public long rows() {
    return rows;
  }

  /** Writes the last block, and returns the number of rows in all. */
  public long finish() {
    if (block.rows() > 0) {
      flush();
    }
    Daemons.result(durable);
    return rows;
  }

  private void flush() {
    Path file = folder.resolve(String.format(Locale.ROOT, "%08d.safetensors", blocks++));
    Map<String, SafetensorsWriter.Packed> tensors = new LinkedHashMap<>();
    for (var each : block.bytes().entrySet()) {
      BatchLayout.Slot slot = each.getKey();
      String name = (slot.label() ? BlockNames.LABEL : BlockNames.INPUT) + slot.name();
      List<Long> shape = Arrays.stream(slot.shape(block.rows())).boxed().toList();
      tensors.put(name, new SafetensorsWriter.Packed(slot.type(), shape, each.getValue()));
    }
    SafetensorsWriter.write(file, tensors);
    block.clear();
    durable = durable.thenApplyAsync(earlier -> force(file), task -> Daemons.start("blocks", task));
  }

  private static boolean force(Path file) {
    try (FileChannel written = FileChannel.open(file, StandardOpenOption.WRITE)) {
      written.force(true);
      return true;
    } catch (IOException e) {
      throw Disk.cannotWrite(file, e);
    }
  }
}
