package dev.lockstep.jobs.internal.prediction;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.scoring.Thresholds;
import dev.lockstep.jobs.internal.table.TableFormat;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Writes one row for each input row, in order: the kept columns, and then the model's answers. */
public final class PredictionFile {

  /** What the command line asked for. {@code reasons} is 0 for none. */
  public record Request(
      Path out, List<String> keep, boolean allProbabilities, int reasons, boolean raw) {}

  private final SavedRun run;
  private final Request request;
  private final @Nullable ReasonColumns reasons;

  /** For each label. */
  private final List<List<Label.AnswerColumn>> answerColumns;

  private final Map<String, Class<?>> columns = new LinkedHashMap<>();

  public PredictionFile(SavedRun run, Request request) {
    this.run = run;
    this.request = request;
    requireClasses(run.spec, request.allProbabilities());
    request.keep().forEach(name -> declare(name, String.class));
    answerColumns = run.spec.answerColumns(request.allProbabilities());
    answerColumns.stream().flatMap(List::stream).forEach(each -> declare(each.name(), each.type()));
    reasons = request.reasons() == 0 ? null : new ReasonColumns(run, request.reasons());
    if (reasons != null) {
      for (Label label : run.spec.labels()) {
        ReasonColumns.declare(reasons.count, run.spec.suffix(label), this::declare);
      }
    }
  }

  static void requireClasses(ModelSpec spec, boolean allProbabilities) {
    Require.that(
        !allProbabilities || spec.labels().stream().anyMatch(label -> label.task().hasClasses()),
        "--all-probabilities needs classes, and this model is a regression");
  }

  /** The file appears whole or not at all. */
  public void write(Consumer<Notice> notes) {
    if (reasons != null && reasons.count < request.reasons()) {
      String columns = Spelling.count(reasons.count, "column");
      notes.accept(Notice.info("the model reads only " + columns + ", so each is a reason"));
    }
    Disk.publish(
        OutputFile.destination(request.out(), run.source.table().files()),
        draft -> write(draft, notes));
    Thresholds.describe(run.spec, notes);
  }

  private void write(Path draft, Consumer<Notice> notes) throws IOException {
    // So that Ctrl-C leaves nothing behind either.
    draft.resolveSibling("").toFile().deleteOnExit();
    draft.toFile().deleteOnExit();
    String name = String.valueOf(request.out().getFileName());
    TableFormat format = TableFormat.first(each -> each.writes(name));
    try (TableFormat.Sink sink = format.create(draft, name, columns, request.raw())) {
      run.predict(
          request.keep(),
          reasons == null ? Integer.MAX_VALUE : reasons.mostBatchRows(),
          notes,
          (batch, encoded, outputs, none) -> sink.prepare(answered(batch, encoded, outputs)));
      sink.finish();
    } catch (UncheckedIOException e) {
      throw requireNonNull(e.getCause());
    }
  }

  private void declare(String name, Class<?> type) {
    Require.that(
        !columns.containsKey(name),
        "--keep: the output would have two columns named "
            + Spelling.quote(name)
            + "; leave that one out");
    columns.put(name, type);
  }

  private Chunk answered(List<Chunk> batch, EncodedRows encoded, Tensors outputs) {
    List<Values> written = new ArrayList<>();
    int features = run.spec.features().columns().size();
    for (int kept = 0; kept < request.keep().size(); kept++) {
      written.add(asText(batch, features + kept));
    }
    List<List<double[]>> answers = run.spec.answers(outputs);
    for (int label = 0; label < answers.size(); label++) {
      for (Label.AnswerColumn column : answerColumns.get(label)) {
        ValuesBuilder cells = new ValuesBuilder(answers.get(label).size());
        answers.get(label).forEach(answer -> column.cell().accept(answer, cells));
        written.add(cells.build());
      }
    }
    if (reasons != null) {
      written.addAll(reasons.of(encoded, answers));
    }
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
