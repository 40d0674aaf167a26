package dev.lockstep.spark.internal;

import dev.lockstep.internal.Seeds;
import dev.lockstep.model.internal.Features;
import dev.lockstep.model.internal.RowEncoder;
import dev.lockstep.model.internal.Target;
import dev.lockstep.model.internal.Vocabulary;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Encodes one partition, and deals its rows out among the shards like cards. So every shard is an
 * even sample of the table, however that was sorted or partitioned.
 */
final class Dealer implements Iterator<Tuple2<Integer, byte[]>> {
  /** For the chunks that a task is filling, all together. */
  private static final int MEMORY_BYTES = 16 << 20;

  private static final int MOST_CHUNK_BYTES = 256 << 10;

  private final RowPlan plan;
  private final RowPlan.Reader reader;
  private final int partition;
  private final int shards;
  private final Supplier<RowEncoder> encoders;

  /** The places of the cells that are encoded, and of the hidden categories. */
  private final int[] kept;

  private final int[] hidden;
  private final @Nullable Object[] cells;

  /** Each shard's training rows, and then each one's validation rows. */
  private final @Nullable RowEncoder[] hands;

  private final long[] dealt = new long[2];
  private final Deque<Tuple2<Integer, byte[]>> ready = new ArrayDeque<>();
  private int chunks;

  private Dealer(RowPlan plan, Encoding encoding, int shards, int partition, Iterator<Row> rows) {
    this.plan = plan;
    this.shards = shards;
    this.partition = partition;
    reader = plan.reader(partition, rows);
    Features stored = encoding.stored();
    Target target = encoding.target();
    int chunkBytes =
        Math.min(Math.min(MOST_CHUNK_BYTES, MEMORY_BYTES / shards), encoding.blockBytes());
    encoders = () -> new RowEncoder(stored, target, Integer.MAX_VALUE, chunkBytes);
    kept =
        IntStream.concat(
                stored.names().stream().mapToInt(plan.features()::indexOf),
                IntStream.range(plan.features().size(), reader.cells.length))
            .toArray();
    hidden = encoding.hidden().stream().mapToInt(plan.features()::indexOf).toArray();
    cells = new Object[kept.length];
    hands = new RowEncoder[2 * shards];
  }

  /** An RDD with a partition of {@link Chunk}s for each shard. */
  static JavaRDD<byte[]> deal(Frames frames, Encoding encoding, int shards) {
    RowPlan plan = frames.plan;
    return frames
        .rows
        .mapPartitionsToPair(
            rows -> new Dealer(plan, encoding, shards, TaskContext.getPartitionId(), rows))
        .partitionBy(new HashPartitioner(shards))
        .values();
  }

  @Override
  public boolean hasNext() {
    Consumer<RowPlan.Use> visitor = this::add;
    while (ready.isEmpty()) {
      if (!reader.next(visitor)) {
        IntStream.range(0, hands.length).forEach(this::send);
        break;
      }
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

  private void add(RowPlan.Use use) {
    int part = use == RowPlan.Use.TRAINING ? 0 : 1;
    if (part == 0 && hidden.length > 0) {
      long hash = Hiding.hash(reader.cells, plan.seed());
      for (int feature : hidden) {
        reader.cells[feature] =
            Hiding.hides(hash, feature) ? Vocabulary.UNSEEN : reader.cells[feature];
      }
    }
    Arrays.setAll(cells, i -> reader.cells[kept[i]]);
    // Each round starts anywhere, or labels that alternate would be sorted apart.
    long row = dealt[part]++;
    long first =
        Math.floorMod(Seeds.derive(plan.seed(), Seeds.Use.DEAL, partition, row / shards), shards);
    int hand = part * shards + (int) ((first + row) % shards);
    RowEncoder encoder = Objects.requireNonNullElseGet(hands[hand], encoders);
    hands[hand] = encoder;
    encoder.add(cells);
    if (encoder.isFull()) {
      send(hand);
    }
  }

  private void send(int hand) {
    RowEncoder encoder = hands[hand];
    if (encoder != null && encoder.rows() > 0) {
      Chunk chunk =
          new Chunk(
              hand >= shards,
              (long) partition << Integer.SIZE | chunks++,
              encoder.rows(),
              ByteBuffer.wrap(encoder.takePacked()));
      ready.add(new Tuple2<>(hand % shards, chunk.bytes()));
    }
  }
}
