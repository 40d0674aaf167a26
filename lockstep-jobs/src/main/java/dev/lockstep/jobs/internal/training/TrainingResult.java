package dev.lockstep.jobs.internal.training;

import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.report.Baseline;
import dev.lockstep.jobs.internal.report.Html;
import dev.lockstep.jobs.internal.report.ImportanceSection;
import dev.lockstep.jobs.internal.report.Recorder;
import dev.lockstep.jobs.internal.report.TrainedModel;
import dev.lockstep.jobs.internal.scoring.AnswerTally;
import dev.lockstep.jobs.internal.scoring.FoldScores;
import dev.lockstep.jobs.internal.scoring.Scorecard;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.train.Fit;
import dev.lockstep.train.History;
import dev.lockstep.train.Report;
import dev.lockstep.train.internal.SampleStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a run has trained, for rank 0 to save and report on.
 *
 * @param module the one to save
 * @param models that module, or the folds' models that it averages
 * @param heldOut for each of those, rows that it has not trained on; empty if there are none
 * @param history the last one's
 * @param folds null unless the run was a cross-validation
 */
record TrainingResult(
    Module module,
    List<Module> models,
    List<Dataset> heldOut,
    History history,
    @Nullable FoldScores folds) {
  static TrainingResult of(Fit fit, @Nullable Dataset heldOut) {
    Module module = fit.model().module();
    return new TrainingResult(
        module, List.of(module), Stream.ofNullable(heldOut).toList(), fit.history(), null);
  }

  /** The report of the weights that a fit ended with. */
  static Report kept(History history) {
    return history.best().orElse(history.last());
  }

  /**
   * Saves the model with its thresholds, and returns what the report is to say of it. Each model is
   * run only on its own held-out rows, if there are any.
   */
  Recorder.Findings save(
      PreparedFit prepared, Path runFolder, Runnable progress, Consumer<Notice> notes) {
    FittedJob fitted = prepared.fitted();
    Job job = fitted.job();
    boolean savesLater = job.thresholds().choosesAny();
    if (!savesLater) {
      fitted.save(module, runFolder);
    }
    boolean streamed = prepared.data().train() instanceof SampleStream;
    if (streamed && history.validations().isEmpty()) {
      return new Recorder.Findings(Map.of(), Baseline.CONSTANT, null, List.of(), fitted.columns());
    }
    CompletableFuture<Map<String, Double>> constant =
        Daemons.supply("constant", () -> compareWithConstant(prepared, notes));
    // That takes one of the cores.
    Libtorch.useThreads(Math.max(1, Runtime.getRuntime().availableProcessors() - 1), 0);
    boolean unseen = !heldOut.isEmpty();
    List<Dataset> rows = unseen ? heldOut : List.of(prepared.data().train());
    AnswerTally answers = fitted.tally(unseen);
    IntStream.range(0, models.size())
        .forEach(i -> answers.add(models.get(i), rows.get(i), progress));
    Map<String, Double> baseline = Daemons.result(constant);
    FittedJob decided = fitted.withThresholds(answers, notes);
    if (savesLater) {
      decided.save(module, runFolder);
    }
    String kind = unseen ? "validation" : "training";
    Html importance =
        ImportanceSection.of(fitted.spec(), prepared.heads(), models, rows, kind, progress);
    String source = job.resolved().at("/data/train").asText();
    long offered =
        streamed
            ? history.epochs().stream().mapToLong(Report::rows).sum()
            : prepared.data().train().size();
    long trained = folds != null ? answers.offered() : offered;
    TrainedModel model =
        new TrainedModel(decided.spec(), job.thresholds(), source, trained, answers, unseen, folds);
    return new Recorder.Findings(
        baseline, Baseline.CONSTANT, model, List.of(importance), fitted.columns());
  }

  private Map<String, Double> compareWithConstant(PreparedFit prepared, Consumer<Notice> notes) {
    Libtorch.useOneThread();
    return new Scorecard(prepared.fitted().spec(), prepared.heads())
        .compare(
            folds != null ? folds.means() : kept(history).metrics(),
            prepared.data().train(),
            history.validations().isEmpty() ? List.of() : heldOut,
            notes);
  }
}
