package dev.lockstep.spark.internal.fit;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Blocks;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.internal.Disk;
import dev.lockstep.jobs.internal.staging.BlockWriter;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.FinishedRows;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * One task's share of the rows, as blocks in a folder. Chunks are written as they arrive, and an
 * index restores their order.
 */
final class RowShard {
  private static final String INDEX = "index";

  /**
   * Rows of blocks, in the order of runs that start at {@code starts} and lie at {@code places}.
   */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Ordered(Dataset blocks, long[] starts, long[] places, int first, int stride)
      implements Dataset {
    @Override
    public long size() {
      return (blocks.size() - first + stride - 1) / stride;
    }

    @Override
    public Batch read(long[] rows) {
      long[] stored = new long[rows.length];
      for (int i = 0; i < rows.length; i++) {
        long row = first + rows[i] * stride;
        int found = Arrays.binarySearch(starts, row);
        int run = found >= 0 ? found : -found - 2;
        stored[i] = places[run] + row - starts[run];
      }
      return blocks.read(stored);
    }

    @Override
    public int prefetch() {
      return blocks.prefetch();
    }
  }

  private RowShard() {}

  /** {@code progress} runs before each wait for a chunk. */
  static void write(Iterator<byte[]> chunks, Path folder, Encoding encoding, Runnable progress) {
    BatchLayout layout = encoding.layout(encoding.encoders());
    Map<Boolean, BlockWriter> writers = new HashMap<>();
    Map<Boolean, SortedMap<Long, String>> indexes =
        Map.of(false, new TreeMap<>(), true, new TreeMap<>());
    for (progress.run(); chunks.hasNext(); progress.run()) {
      PackedRows chunk = PackedRows.of(chunks.next());
      BlockWriter writer =
          writers.computeIfAbsent(
              chunk.validates(),
              validates -> new BlockWriter(part(folder, validates), layout, encoding.blockBytes()));
      requireNonNull(indexes.get(chunk.validates()))
          .put(chunk.order(), writer.rows() + " " + chunk.rows());
      writer.add(EncodedRows.unpack(layout, chunk.packed(), chunk.rows()), 0, chunk.rows());
    }
    for (boolean validates : writers.keySet()) {
      requireNonNull(writers.get(validates)).finish();
      Collection<String> runs = requireNonNull(indexes.get(validates)).values();
      Disk.publish(part(folder, validates).resolve(INDEX), draft -> Files.write(draft, runs));
    }
  }

  /** Of the shards' training or validation rows, every {@code stride}-th from {@code first}. */
  static FinishedRows open(
      List<Path> folders, boolean validates, Features stored, int first, int stride) {
    for (Path folder : folders) {
      if (!Files.isDirectory(folder)) {
        throw new LockstepException(
            "the staged rows in " + folder + " are gone, or belong to another user");
      }
    }

    List<Path> parts =
        folders.stream().map(folder -> part(folder, validates)).filter(Files::exists).toList();
    if (parts.isEmpty()) {
      return new FinishedRows(Datasets.ofBatches(0, rows -> Batch.empty()), stored);
    }
    LongStream.Builder starts = LongStream.builder();
    LongStream.Builder places = LongStream.builder();
    long rows = 0;
    for (Path part : parts) {
      long before = rows;
      Path index = part.resolve(INDEX);
      for (String line : Disk.reading(index, () -> Files.readAllLines(index))) {
        String[] run = line.split(" ", -1);
        starts.add(rows);
        places.add(before + Long.parseLong(run[0]));
        rows += Long.parseLong(run[1]);
      }
    }
    return new FinishedRows(
        new Ordered(
            Blocks.open(parts), starts.build().toArray(), places.build().toArray(), first, stride),
        stored);
  }

  /**
   * Frees the disk under blocks that nobody reads any more. Deleting them would not, until the
   * collector has unmapped them, which in an idle executor may be never.
   */
  static void truncate(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.filter(each -> each.toString().endsWith(".safetensors")).toList()) {
        new FileOutputStream(file.toFile()).close();
      }
    }
  }

  private static Path part(Path folder, boolean validates) {
    return folder.resolve(validates ? "validation" : "train");
  }
}
