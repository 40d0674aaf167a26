package dev.lockstep.jobs.internal.prediction;

import dev.lockstep.internal.Notice;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.model.internal.columns.EmbeddedColumn;
import dev.lockstep.model.internal.encoders.ColumnEncoder;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.LongStream;

/**
 * A {@link RowFile} of the vectors that a model's encoders give: {@code NAME_0} and so on, for each
 * such column.
 */
public final class VectorFile {
  /** Rows of hundreds of numbers are large once they are text. */
  private static final int MOST_BATCH_ROWS = 256;

  private final RowFile file;
  private final List<ColumnEncoder> encoders;

  /** With no {@code columns}, it takes all that have a vector. */
  public VectorFile(
      SavedRun run, RowFile.Destination to, List<String> columns, Consumer<Notice> notes) {
    file = new RowFile(run, to);
    encoders =
        TrainedEncoders.of(
            run.module.module(), EmbeddedColumn.class, "text or image column", columns, notes);
    try (Scope scope = Scope.open()) {
      embed(run.spec.features().blank(1)).asMap().forEach(this::declare);
    }
  }

  public void write(Consumer<Notice> notes) {
    file.write(this::embed, MOST_BATCH_ROWS, (rows, vectors) -> cells(vectors), notes);
  }

  private void declare(String column, Tensor vectors) {
    LongStream.range(0, vectors.size(1)).forEach(i -> file.declare(column + "_" + i, Double.class));
  }

  private Tensors embed(Tensors inputs) {
    Map<String, Tensor> vectors = new LinkedHashMap<>();
    for (ColumnEncoder encoder : encoders) {
      vectors.put(encoder.column.name(), Autograd.withoutGradients(() -> encoder.embed(inputs)));
    }
    return Tensors.of(vectors);
  }

  private static List<Values> cells(Tensors vectors) {
    List<Values> columns = new ArrayList<>();
    for (Tensor matrix : vectors.asMap().values()) {
      columns.addAll(columnsOf(matrix.toFloatArray(), (int) matrix.size(1)));
    }
    return columns;
  }

  /** Of vectors that lie end to end. */
  static List<Values> columnsOf(float[] all, int width) {
    List<Values> columns = new ArrayList<>();
    for (int element = 0; element < width; element++) {
      ValuesBuilder column = new ValuesBuilder(all.length / width);
      for (int at = element; at < all.length; at += width) {
        column.addDouble(all[at]);
      }
      columns.add(column.build());
    }
    return columns;
  }
}
