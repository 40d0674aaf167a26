package dev.lockstep.spark.internal.prediction;

import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.ChunkBuilder;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.files.LoadedRecommender;
import dev.lockstep.model.internal.recommend.EventColumns;
import dev.lockstep.model.internal.recommend.EventTime;
import dev.lockstep.model.internal.recommend.ScoredItem;
import dev.lockstep.spark.internal.FrameColumn;
import dev.lockstep.spark.internal.FrameRows;
import dev.lockstep.spark.internal.SparkCells;
import dev.lockstep.spark.internal.ranks.Slots;
import dev.lockstep.spark.internal.saved.RunFiles;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.LongAccumulator;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/** Takes a DataFrame of events to each user's best items. Each task has a copy. */
public final class FrameRecommendation implements Serializable {
  private static final long serialVersionUID = 1;

  /**
   * An event crosses the shuffle as bytes, which every serializer takes: its time, its place in the
   * frame, its item, and its user's columns.
   */
  private static final int FIXED_BYTES = Double.BYTES + 2 * Long.BYTES + Integer.BYTES;

  private static final Comparator<ByteBuffer> IN_TIME =
      Comparator.<ByteBuffer>comparingDouble(event -> event.getDouble(0))
          .thenComparingLong(event -> event.getLong(8))
          .thenComparingLong(event -> event.getLong(16));

  private final String key;
  private final Broadcast<RunFiles> files;
  private final int top;
  private final boolean repeats;
  private final LongAccumulator dropped;
  private final LongAccumulator unknown;

  private FrameRecommendation(RunFiles files, Dataset<?> events, int top, boolean repeats) {
    var spark = events.sparkSession().sparkContext();
    key = files.id;
    this.files = files.broadcast(spark);
    this.top = top;
    this.repeats = repeats;
    dropped = spark.longAccumulator("lockstep: events with no user, item or time");
    unknown = spark.longAccumulator("lockstep: events of unknown items");
  }

  /** {@code repeats} is null for the job's own choice. */
  public static Dataset<Row> of(
      RunFiles files, Dataset<?> events, int top, @Nullable Boolean repeats) {
    Setting root = files.description();
    EventColumns named = EventColumns.read(root.get("job").get("data"));
    List<String> columns = new ArrayList<>(named.names());
    root.get("user_columns").list().forEach(column -> columns.add(column.get("name").text()));
    FrameRecommendation work =
        new FrameRecommendation(files, events, top, repeats == null ? named.repeats() : repeats);
    JavaRDD<Row> cells =
        FrameRows.select(
            events, columns, SparkCells.zoneOf(events.sparkSession()), FrameColumn.FRAME);
    JavaRDD<Row> rows =
        cells.mapPartitionsToPair(work::encode).groupByKey().mapPartitions(work::recommend);
    List<String> names = named.recommendationColumns();
    StructType schema =
        new StructType()
            .add(names.get(0), DataTypes.StringType, false)
            .add(names.get(1), DataTypes.LongType, false)
            .add(names.get(2), DataTypes.StringType, false)
            .add(names.get(3), DataTypes.DoubleType, false);
    return events.sparkSession().createDataFrame(rows, schema);
  }

  private LoadedRecommender model() {
    LoadedRecommender model = ModelCache.takeRecommender(key, files);
    TaskContext.get()
        .addTaskCompletionListener((TaskCompletionListener) ended -> ModelCache.release(model));
    // An executor's other tasks call the same libraries.
    Libtorch.useThreads(Slots.coresOfTask(), 2);
    return model;
  }

  private Iterator<Tuple2<String, byte[]>> encode(Iterator<Row> rows) {
    LoadedRecommender model = model();
    AtomicLong places = new AtomicLong((long) TaskContext.getPartitionId() << 40);
    return streamOf(rows)
        .map(row -> encode(model, row, places.getAndIncrement()))
        .flatMap(Optional::stream)
        .iterator();
  }

  private Optional<Tuple2<String, byte[]>> encode(LoadedRecommender model, Row row, long place) {
    EventColumns named = model.events;
    Object user = model.clean(named.user(), row.get(0));
    Object item = model.clean(named.item(), row.get(1));
    Object written = model.clean(named.time(), row.get(2));
    if (user == null || item == null || written == null) {
      dropped.add(1L);
      return Optional.empty();
    }
    EventTime time;
    try {
      time = EventTime.read(named.time(), written, named::order);
    } catch (BadCell e) {
      throw e.at(FrameColumn.FRAME);
    }
    ChunkBuilder cells = new ChunkBuilder(row.length() - 3, 1);
    cells.add((values, column) -> values.add(row.get(3 + column)));
    EncodedRows columns =
        model.user(List.of(), cells.build(RowLocations.named(FrameColumn.FRAME))).columns();
    ByteBuffer packed = columns == null ? ByteBuffer.allocate(0) : columns.pack();
    int id = model.spec.catalogue().idOf(item);
    unknown.add(id < 0 ? 1L : 0L);
    ByteBuffer event =
        ByteBuffer.allocate(FIXED_BYTES + packed.remaining())
            .putDouble(time.coarse())
            .putLong(time.fine())
            .putLong(place)
            .putInt(id)
            .put(packed);
    return Optional.of(new Tuple2<>(Cells.key(user), event.array()));
  }

  private Iterator<Row> recommend(Iterator<Tuple2<String, Iterable<byte[]>>> users) {
    LoadedRecommender model = model();
    return new Iterator<>() {
      private Iterator<Row> ready = Collections.emptyIterator();

      @Override
      public boolean hasNext() {
        while (!ready.hasNext() && users.hasNext()) {
          ready = nextBatch(model, users).iterator();
        }
        return ready.hasNext();
      }

      @Override
      public Row next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        return ready.next();
      }
    };
  }

  private List<Row> nextBatch(
      LoadedRecommender model, Iterator<Tuple2<String, Iterable<byte[]>>> users) {
    List<String> names = new ArrayList<>();
    List<LoadedRecommender.UserHistory> histories = new ArrayList<>();
    while (names.size() < model.batchFor(top) && users.hasNext()) {
      Tuple2<String, Iterable<byte[]>> user = users.next();
      List<ByteBuffer> events =
          streamOf(user._2().iterator()).map(ByteBuffer::wrap).sorted(IN_TIME).toList();
      Features columns = model.spec.users();
      names.add(user._1());
      histories.add(
          new LoadedRecommender.UserHistory(
              events.stream()
                  .mapToLong(event -> event.getInt(FIXED_BYTES - Integer.BYTES))
                  .filter(id -> id >= 0)
                  .toArray(),
              columns == null
                  ? null
                  : EncodedRows.unpack(
                      new BatchLayout(columns, null),
                      events.get(events.size() - 1).position(FIXED_BYTES),
                      1)));
    }
    Iterator<List<ScoredItem>> found = model.recommend(histories, top, repeats).iterator();
    List<Row> rows = new ArrayList<>();
    for (String name : names) {
      long rank = 0;
      for (ScoredItem item : found.next()) {
        rows.add(
            RowFactory.create(name, ++rank, model.spec.catalogue().name(item.id()), item.score()));
      }
    }
    return rows;
  }

  private static <T> Stream<T> streamOf(Iterator<T> elements) {
    return StreamSupport.stream(
        Spliterators.spliteratorUnknownSize(elements, Spliterator.ORDERED), false);
  }
}
