package dev.lockstep.jobs.internal.table;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Notice;
import dev.lockstep.model.internal.cells.Chunk;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.PrimitiveIterator;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The chunks of a table's parts, in order, with the next few being made on a pool. */
final class TableChunks implements AutoCloseable {
  /** A chunk, or else the end of the oldest open part. {@code progress} is the table's by then. */
  private record Made(@Nullable Chunk chunk, double progress) {}

  private final TableSource source;
  private final List<String> columns;
  private final UnaryOperator<Chunk> prepare;
  private final OrderedTasks<Made> making;
  private final int ahead;
  private final List<Long> sizes;
  private final PrimitiveIterator.OfInt parts;
  private final double allBytes;

  /** The readers that have chunks to come, oldest first. */
  private final Deque<ChunkReader> open = new ArrayDeque<>();

  private final List<Notice> remarks = new ArrayList<>();
  private final Map<String, Set<String>> decimals = new HashMap<>();
  private final List<Map.Entry<String, ChunkReader.Doubt>> doubts = new ArrayList<>();

  /** The one that hands out tasks. */
  private @Nullable ChunkReader reader;

  private Path folder = Path.of("");
  private long readerBytes;
  private long earlierBytes;
  private double progress;
  private boolean failed;

  TableChunks(
      TableSource source,
      List<String> columns,
      IntPredicate wanted,
      UnaryOperator<Chunk> prepare,
      Executor pool,
      int ahead) {
    this.source = source;
    this.columns = columns;
    this.prepare = prepare;
    this.ahead = ahead;
    making = new OrderedTasks<>(pool);
    sizes = source.table().partBytes();
    parts = IntStream.range(0, sizes.size()).filter(wanted).iterator();
    allBytes =
        Math.max(1, IntStream.range(0, sizes.size()).filter(wanted).mapToLong(sizes::get).sum());
  }

  /** Null at the end. */
  @Nullable Chunk next() {
    while (true) {
      while (!failed && making.size() < ahead && (reader != null || parts.hasNext())) {
        making.add(nextTask());
      }
      if (making.size() == 0) {
        return null;
      }
      Made made = making.take();
      progress = made.progress();
      if (made.chunk() != null) {
        return made.chunk();
      }
      try (ChunkReader ended = open.remove()) {
        ChunkReader.Findings found = ended.finish();
        remarks.addAll(found.remarks());
        doubts.addAll(found.doubts().entrySet());
        for (var mark : found.decimals().entrySet()) {
          decimals.computeIfAbsent(mark.getKey(), unused -> new HashSet<>()).add(mark.getValue());
        }
      }
    }
  }

  /** The share of the bytes that the chunks so far came from. */
  double progress() {
    return progress;
  }

  List<Notice> remarks() {
    return remarks.stream().distinct().toList();
  }

  /** For the columns on which all parts agree. */
  Map<String, String> decimals() {
    return decimals.entrySet().stream()
        .filter(marks -> marks.getValue().size() == 1)
        .collect(Collectors.toMap(Map.Entry::getKey, marks -> marks.getValue().iterator().next()));
  }

  /** By column, the first value that was read with a decimal mark that the table contradicts. */
  Map<String, String> misreadings() {
    Map<String, String> first = new LinkedHashMap<>();
    for (Map.Entry<String, ChunkReader.Doubt> doubt : doubts) {
      if (doubt.getValue().contradicted()
          || decimals.getOrDefault(doubt.getKey(), Set.of()).size() > 1) {
        first.putIfAbsent(doubt.getKey(), doubt.getValue().message());
      }
    }
    return first;
  }

  @Override
  public void close() {
    open.forEach(ChunkReader::close);
  }

  private Supplier<Made> nextTask() {
    try {
      if (reader == null) {
        int part = parts.nextInt();
        earlierBytes += readerBytes;
        readerBytes = sizes.get(part);
        folder = source.table().folderOf(part);
        reader = source.opener().open(source.table(), part, columns);
        open.add(reader);
      }
      Supplier<Chunk> task = reader.next();
      double share =
          (earlierBytes + readerBytes * (task == null ? 1 : reader.progress())) / allBytes;
      reader = task == null ? null : reader;
      Path own = folder;
      return () -> new Made(task == null ? null : prepare.apply(task.get().in(own)), share);
    } catch (BadInputException e) {
      // An earlier row may be at fault too, and goes first.
      failed = true;
      return () -> {
        throw e;
      };
    }
  }
}
