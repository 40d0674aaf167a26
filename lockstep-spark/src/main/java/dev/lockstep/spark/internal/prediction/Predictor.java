package dev.lockstep.spark.internal.prediction;

import dev.lockstep.launch.internal.Call;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.ChunkBuilder;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.files.LoadedModel;
import dev.lockstep.spark.internal.FrameColumn;
import dev.lockstep.spark.internal.SparkCells;
import dev.lockstep.spark.internal.UserFactories;
import dev.lockstep.spark.internal.plan.BatchFunction;
import dev.lockstep.spark.internal.ranks.Slots;
import dev.lockstep.spark.internal.saved.RunFiles;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.time.ZoneId;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.spark.TaskContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * A model as a function from its columns to its answers. Each task has a copy. The driver's own is
 * called too, for a frame that was made from a local list.
 */
final class Predictor implements BatchFunction {
  private static final long serialVersionUID = 1;
  private static final Cleaner CLEANER = Cleaner.create();

  private record Loaded(LoadedModel model, List<Answers.Added> added) {}

  private final String key;
  private final Broadcast<RunFiles> files;
  private final UserFactories code;
  private final Answers answers;
  private final StructType resultType;
  private final ZoneId zone;
  private transient @Nullable Loaded loaded;

  Predictor(
      RunFiles files,
      UserFactories code,
      Answers answers,
      StructType resultType,
      SparkSession session) {
    key = files.id + UUID.nameUUIDFromBytes(Call.serialise(code, "the model's factory and config"));
    this.files = files.broadcast(session.sparkContext());
    this.code = code;
    this.answers = answers;
    this.resultType = resultType;
    zone = SparkCells.zoneOf(session);
  }

  @Override
  public StructType resultType() {
    return resultType;
  }

  @Override
  public Batcher open(StructType columns, long rows, Consumer<InternalRow> results) {
    Loaded own = load();
    int batchRows = (int) Math.min(rows, own.model().inference.batchRows());
    StructField[] fields = columns.fields();
    return new Batcher() {
      private @Nullable ChunkBuilder waiting;
      private long done;

      @Override
      public void add(InternalRow row) {
        waiting = waiting == null ? new ChunkBuilder(fields.length, batchRows) : waiting;
        waiting.add(
            (values, column) ->
                SparkCells.add(row, column, fields[column].dataType(), zone, values));
        if (waiting.rows() == batchRows) {
          flush();
        }
      }

      @Override
      public void flush() {
        if (waiting == null) {
          return;
        }
        Chunk batch =
            waiting.build(
                rows == 1
                    ? RowLocations.named(FrameColumn.FRAME)
                    : new RowLocations(
                        "partition " + TaskContext.getPartitionId() + ", row ", done + 1, null));
        waiting = null;
        done += batch.rows();
        try {
          predict(own, batch, results);
        } finally {
          Reference.reachabilityFence(Predictor.this);
        }
      }
    };
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Predictor that
        && key.equals(that.key)
        && answers.equals(that.answers)
        && zone.equals(that.zone);
  }

  @Override
  public int hashCode() {
    return Objects.hash(key, answers, zone);
  }

  @Override
  public String toString() {
    return "model " + key.substring(0, 8);
  }

  /** The model is held until the task ends or, on the driver, until no frame refers to it. */
  private synchronized Loaded load() {
    if (loaded == null) {
      LoadedModel model = ModelCache.take(key, files, code);
      TaskContext task = TaskContext.get();
      if (task == null) {
        CLEANER.register(this, () -> ModelCache.release(model));
      } else {
        task.addTaskCompletionListener((TaskCompletionListener) ended -> ModelCache.release(model));
        // An executor's other tasks call the same libraries.
        Libtorch.useThreads(Slots.coresOfTask(), 2);
      }
      loaded = new Loaded(model, answers.of(model.spec.labels()));
    }
    return loaded;
  }

  private static void predict(Loaded loaded, Chunk batch, Consumer<InternalRow> results) {
    LoadedModel model = loaded.model();
    List<List<double[]>> byLabel =
        model.answer(model.encode(batch), 0, model.modules::predict).byLabel();
    for (int row = 0; row < batch.rows(); row++) {
      Object[] values = new Object[loaded.added().size()];
      for (int i = 0; i < values.length; i++) {
        Answers.Added column = loaded.added().get(i);
        values[i] = column.value().apply(byLabel.get(column.label()).get(row));
      }
      results.accept(new GenericInternalRow(values));
    }
  }
}
