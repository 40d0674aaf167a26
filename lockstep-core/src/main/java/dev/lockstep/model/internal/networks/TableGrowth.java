package dev.lockstep.model.internal.networks;

import dev.lockstep.model.internal.columns.Categorical;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Vocabulary;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import dev.lockstep.tensor.internal.safetensors.SafetensorsWriter;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Carries an earlier model's weights over to larger vocabularies. A new value's row starts as a
 * copy of the row that unseen values had, so the model first predicts just what the earlier one
 * did.
 */
public final class TableGrowth {
  private TableGrowth() {}

  /**
   * Writes {@code stored}, the weights of a model of the columns {@code earlier}, for {@code
   * later}.
   */
  public static void write(StoredTensors stored, Features earlier, ModelSpec later, Path file)
      throws IOException {
    Map<String, List<Categorical>> tables;
    try (Scope scope = Scope.open();
        Module model = RemoteTable.detachAll(later.factory().get())) {
      tables = Fields.tablesOf(model);
    }
    Map<String, SafetensorsWriter.Piecewise> weights = new LinkedHashMap<>();
    for (String name : stored.names()) {
      long[] shape = stored.shape(name);
      List<Categorical> columns = tables.get(name);
      if (columns == null) {
        weights.put(
            name,
            new SafetensorsWriter.Piecewise(
                stored.type(name),
                Arrays.stream(shape).boxed().toList(),
                1,
                whole -> stored.read(name)));
      } else {
        int[] origins = origins(columns, earlier);
        stored.requireShape(
            name,
            columns.stream().mapToLong(column -> vocabularyIn(earlier, column).size()).sum(),
            shape[shape.length - 1]);
        weights.put(
            name,
            StoredTensors.ofRows(
                origins.length,
                shape[1],
                rows ->
                    stored
                        .rows(name, Arrays.stream(rows).map(row -> origins[(int) row]).toArray())
                        .to(DType.FLOAT32)));
      }
    }
    try (FileChannel out =
        FileChannel.open(file, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
      SafetensorsWriter.write(out, weights);
    }
  }

  /** For each row of the table of these columns, the earlier table's row. */
  private static int[] origins(List<Categorical> columns, Features earlier) {
    IntStream.Builder origins = IntStream.builder();
    int next = 0;
    for (Categorical column : columns) {
      int first = next;
      column
          .vocabulary()
          .idsIn(vocabularyIn(earlier, column))
          .forEach(id -> origins.add(first + id));
      next += vocabularyIn(earlier, column).size();
    }
    return origins.build().toArray();
  }

  private static Vocabulary vocabularyIn(Features earlier, Categorical column) {
    return ((Categorical) earlier.columns().get(earlier.names().indexOf(column.name())))
        .vocabulary();
  }
}
