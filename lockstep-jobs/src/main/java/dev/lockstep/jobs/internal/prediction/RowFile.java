package dev.lockstep.jobs.internal.prediction;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.tensor.Tensors;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * A file with one row for each input row, in order: the kept columns, and then what the model makes
 * of it.
 */
public final class RowFile {
  /**
   * What the command line asked for.
   *
   * @param raw true to leave text that a spreadsheet would run as a formula as it is
   */
  public record Destination(Path out, List<String> keep, boolean raw) {}

  private final SavedRun run;
  private final Destination to;

  /**
   * The columns to copy. Pictures in a folder have no order that a user knows, so they are named.
   */
  private final List<String> kept;

  private final Map<String, Class<?>> columns = new LinkedHashMap<>();

  RowFile(SavedRun run, Destination to) {
    this.run = run;
    this.to = to;
    Stream<String> paths =
        run.spec.features().of(ImageColumn.class).stream()
            .map(ImageColumn::name)
            .filter(name -> run.source.table().holdsPictures() && !to.keep().contains(name));
    kept = Stream.concat(paths, to.keep().stream()).toList();
    kept.forEach(name -> declare(name, String.class));
  }

  void declare(String name, Class<?> type) {
    Require.that(
        !columns.containsKey(name),
        "--keep: the output would have two columns named "
            + Spelling.quote(name)
            + "; leave that one out");
    columns.put(name, type);
  }

  /**
   * The file appears whole or not at all. {@code cells} gives the declared columns, from a batch
   * and its outputs.
   */
  void write(
      UnaryOperator<Tensors> model,
      int mostBatchRows,
      BiFunction<EncodedRows, Tensors, List<Values>> cells,
      Consumer<Notice> notes) {
    OutputFile.writeTable(
        to.out(),
        run.source.table().files(),
        columns,
        to.raw(),
        sink ->
            run.predict(
                model,
                kept,
                mostBatchRows,
                notes,
                (batch, encoded, outputs, none) ->
                    sink.prepare(afterKept(batch, cells.apply(encoded, outputs)))));
  }

  private Chunk afterKept(List<Chunk> batch, List<Values> cells) {
    List<Values> written = new ArrayList<>();
    int features = run.spec.features().columns().size();
    for (int column = 0; column < kept.size(); column++) {
      written.add(asText(batch, features + column));
    }
    written.addAll(cells);
    return new Chunk(Chunk.rowsOf(batch), written, RowLocations.named(""));
  }

  private static Values asText(List<Chunk> batch, int column) {
    ValuesBuilder texts = new ValuesBuilder(Chunk.rowsOf(batch));
    for (Chunk chunk : batch) {
      for (int row = 0; row < chunk.rows(); row++) {
        Object cell = chunk.column(column).cell(row);
        cell = cell instanceof BigDecimal exact ? exact.toPlainString() : cell;
        texts.addCode(cell == null ? Values.MISSING : texts.define(cell.toString()));
      }
    }
    return texts.build();
  }
}
