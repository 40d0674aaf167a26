package dev.lockstep.jobs.internal.prediction;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.scoring.Thresholds;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A {@link RowFile} of the model's answers. */
public final class PredictionFile {

  /** What the command line asked for. {@code reasons} is 0 for none. */
  public record Request(RowFile.Destination to, boolean allProbabilities, int reasons) {}

  private final SavedRun run;
  private final Request request;
  private final @Nullable ReasonColumns reasons;

  /** For each label. */
  private final List<List<Label.AnswerColumn>> answerColumns;

  private final RowFile file;

  public PredictionFile(SavedRun run, Request request) {
    this.run = run;
    this.request = request;
    requireClasses(run.spec, request.allProbabilities());
    file = new RowFile(run, request.to());
    answerColumns = run.spec.answerColumns(request.allProbabilities());
    answerColumns.stream()
        .flatMap(List::stream)
        .forEach(each -> file.declare(each.name(), each.type()));
    reasons = request.reasons() == 0 ? null : new ReasonColumns(run, request.reasons());
    if (reasons != null) {
      for (Label label : run.spec.labels()) {
        ReasonColumns.declare(reasons.count, run.spec.suffix(label), file::declare);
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
    file.write(
        run.module::predict,
        reasons == null ? Integer.MAX_VALUE : reasons.mostBatchRows(),
        this::answered,
        notes);
    Thresholds.describe(run.spec, notes);
  }

  private List<Values> answered(EncodedRows encoded, Tensors outputs) {
    List<Values> written = new ArrayList<>();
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
    return written;
  }
}
