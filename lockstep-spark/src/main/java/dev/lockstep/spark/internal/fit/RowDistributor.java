package dev.lockstep.spark.internal.fit;

import dev.lockstep.internal.Seeds;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.CellIssueCounts;
import dev.lockstep.model.internal.columns.EncodedRows;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Encodes one partition, and spreads its rows over the shards in turn. So every shard is an even
 * sample of the table, however that was sorted or partitioned.
 */
final class RowDistributor implements Iterator<Tuple2<Integer, byte[]>> {
  /** For the chunks that a task is filling, all together. */
  private static final int MEMORY_BYTES = 16 << 20;

  private static final int MOST_CHUNK_BYTES = 256 << 10;

  /** The rows that are encoded at once. */
  private static final int BATCH_ROWS = 2048;

  private static final int BATCH_BYTES = 2 << 20;

  private final RowPlan plan;
  private final PartitionReader reader;
  private final int partition;
  private final int shards;
  private final BatchLayout layout;
  private final int chunkRows;
  private final Consumer<CellIssueCounts> report;
  private final CellIssueCounts issues = new CellIssueCounts();

  /** By a row's cells, the places of those that are encoded. */
  private final int[] kept;

  /** The hidden categories, by their places among the encoded features. */
  private final int[] hidden;

  /** Each shard's training rows, and then each one's validation rows. */
  private final @Nullable EncodedRows[] filling;

  private final long[] counts = new long[2];
  private final Deque<Tuple2<Integer, byte[]>> ready = new ArrayDeque<>();
  private int chunks;
  private boolean ended;

  private RowDistributor(
      RowPlan plan,
      Encoding encoding,
      int shards,
      Iterator<Row> rows,
      Consumer<CellIssueCounts> report) {
    this.plan = plan;
    this.shards = shards;
    this.report = report;
    partition = TaskContext.getPartitionId();
    reader = plan.reader(partition, rows);
    Encoders encoders = encoding.encoders();
    List<String> encoded = encoders.features().names();
    layout = reader.isValidation() ? encoding.layoutToScore(encoders) : encoding.layout(encoders);
    chunkRows =
        layout.rowsIn(
            Math.min(Math.min(MOST_CHUNK_BYTES, MEMORY_BYTES / shards), encoding.blockBytes()));
    int features = plan.features().size();
    kept =
        IntStream.concat(
                encoded.stream().mapToInt(plan.features()::indexOf),
                IntStream.range(features, features + layout.columns().size() - encoded.size()))
            .toArray();
    hidden = encoders.hidden().stream().mapToInt(encoded::indexOf).toArray();
    filling = new EncodedRows[2 * shards];
  }

  /** An RDD with a partition of {@link PackedRows} for each shard. */
  static JavaRDD<byte[]> distribute(
      InputFrames frames, Encoding encoding, int shards, PartitionCellIssues issues) {
    RowPlan plan = frames.plan;
    return frames
        .rows
        .mapPartitionsToPair(rows -> new RowDistributor(plan, encoding, shards, rows, issues::add))
        .partitionBy(new HashPartitioner(shards))
        .values();
  }

  @Override
  public boolean hasNext() {
    while (ready.isEmpty() && reader.hasNext()) {
      spreadBatch();
    }
    if (ready.isEmpty() && !ended) {
      ended = true;
      IntStream.range(0, filling.length).forEach(this::send);
      report.accept(issues);
    }
    return !ready.isEmpty();
  }

  @Override
  public Tuple2<Integer, byte[]> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    return ready.remove();
  }

  private void spreadBatch() {
    boolean[] trains = new boolean[Math.min(BATCH_ROWS, layout.rowsIn(BATCH_BYTES))];
    long[] hashes = new long[trains.length];
    Chunk chunk =
        reader.next(
            trains.length,
            (row, cells, use) -> {
              trains[row] = use == RowPlan.Use.TRAINING;
              hashes[row] = hidden.length > 0 ? CategoryMasking.hash(cells, plan.seed()) : 0;
            });
    EncodedRows rows =
        EncodedRows.of(
            layout, List.of(chunk.with(Arrays.stream(kept).mapToObj(chunk::column).toList())));
    issues.add(rows.issues());
    for (int row = 0; row < rows.rows(); row++) {
      for (int feature : hidden) {
        if (trains[row] && CategoryMasking.hides(hashes[row], kept[feature])) {
          rows.hide(feature, row);
        }
      }
      place(rows, row, trains[row] ? 0 : 1);
    }
  }

  private void place(EncodedRows rows, int index, int part) {
    // Each round starts anywhere, or labels that alternate would be sorted apart.
    long row = counts[part]++;
    long first =
        Math.floorMod(Seeds.derive(plan.seed(), Seeds.Use.DEAL, partition, row / shards), shards);
    int slot = part * shards + (int) ((first + row) % shards);
    EncodedRows held =
        Objects.requireNonNullElseGet(filling[slot], () -> new EncodedRows(layout, chunkRows));
    filling[slot] = held;
    held.add(rows, index, 1);
    if (held.room() == 0) {
      send(slot);
    }
  }

  private void send(int slot) {
    EncodedRows held = filling[slot];
    if (held != null && held.rows() > 0) {
      long order = (long) partition << Integer.SIZE | chunks++;
      PackedRows packed = new PackedRows(slot >= shards, order, held.rows(), held.pack());
      held.clear();
      ready.add(new Tuple2<>(slot % shards, packed.bytes()));
    }
  }
}
