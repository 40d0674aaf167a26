package dev.lockstep.spark.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.launch.internal.Call;
import dev.lockstep.model.internal.BadCell;
import dev.lockstep.model.internal.Blueprint;
import dev.lockstep.model.internal.Inference;
import dev.lockstep.spark.internal.ranks.Slots;
import dev.lockstep.tensor.internal.Libtorch;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.UUID;
import org.apache.spark.TaskContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Adds a model's answers to the rows of a DataFrame, batch by batch. */
public record Transform(RunFiles files, Code code, Answers answers) {
  /** Checks that the model's columns are there, and adds the answers'. */
  public StructType schema(StructType schema) {
    Setting root = files.description();
    Require.that(
        Blueprint.isCustom(root) == (code.model() != null),
        code.model() == null
            ? "this model's module was built by Java code; give its factory to setModelFactory"
            : "this model describes its own module, and takes no modelFactory");
    Blueprint.featuresOf(root)
        .names()
        .forEach(name -> SparkCells.kindOf(SparkCells.field(schema, name, Frames.TRAIN)));
    return Answers.appended(
        schema, answers.of(Blueprint.labelsOf(root)).stream().map(Answers.Added::field).toList());
  }

  public org.apache.spark.sql.Dataset<Row> apply(org.apache.spark.sql.Dataset<Row> frame) {
    StructType schema = schema(frame.schema());
    int[] places =
        Blueprint.featuresOf(files.description()).names().stream()
            .mapToInt(frame.schema()::fieldIndex)
            .toArray();
    Broadcast<RunFiles> broadcast = files.broadcast(frame.sparkSession().sparkContext());
    String key =
        files.id + UUID.nameUUIDFromBytes(Call.serialise(code, "the model's factory and config"));
    Code ownCode = code;
    Answers ownAnswers = answers;
    return frame.mapPartitions(
        (org.apache.spark.api.java.function.MapPartitionsFunction<Row, Row>)
            rows ->
                rows.hasNext()
                    ? new Answering(
                        rows, places, ModelCache.take(key, broadcast, ownCode), ownAnswers)
                    : rows,
        Encoders.row(schema));
  }

  private static final class Answering implements Iterator<Row> {
    private final Iterator<Row> rows;
    private final int[] places;
    private final ModelCache.Loaded model;
    private final List<Answers.Added> added;
    private final Inference inference;
    private final Deque<Row> waiting = new ArrayDeque<>();
    private final Deque<Row> answered = new ArrayDeque<>();
    private long count;

    Answering(Iterator<Row> rows, int[] places, ModelCache.Loaded model, Answers answers) {
      this.rows = rows;
      this.places = places;
      this.model = model;
      Blueprint blueprint = model.blueprint;
      added = answers.of(blueprint.labels());
      inference =
          new Inference(
              blueprint.features(),
              model.module,
              null,
              Long.MAX_VALUE,
              (outputs, labels) -> blueprint.answers(outputs).forEach(this::answer));
      // An executor's other tasks call the same libraries.
      Libtorch.useThreads(Slots.coresOfTask(), 2);
    }

    @Override
    public boolean hasNext() {
      while (answered.isEmpty() && rows.hasNext()) {
        add(rows.next());
      }
      if (answered.isEmpty()) {
        inference.flush();
      }
      return !answered.isEmpty();
    }

    @Override
    public Row next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      return answered.remove();
    }

    private void add(Row row) {
      @Nullable Object[] cells = new Object[places.length];
      SparkCells.read(row, places, cells);
      model.clean.accept(cells);
      waiting.add(row);
      count++;
      try {
        inference.add(cells);
      } catch (BadCell e) {
        throw e.at("partition " + TaskContext.getPartitionId() + ", row " + count);
      }
    }

    private void answer(List<double[]> byLabel) {
      Row row = waiting.remove();
      Object[] values = new Object[row.size() + added.size()];
      Arrays.setAll(
          values,
          i ->
              i < row.size()
                  ? row.get(i)
                  : added
                      .get(i - row.size())
                      .value()
                      .apply(byLabel.get(added.get(i - row.size()).label())));
      answered.add(RowFactory.create(values));
    }
  }
}
