package dev.lockstep.jobs.internal.tuning;

import dev.lockstep.LockstepException;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.report.TrainedModel;
import dev.lockstep.train.History;
import dev.lockstep.train.Report;
import dev.lockstep.train.Training;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * Follows one trial in place of the terminal, and ends it by throwing once it cannot win: when it
 * is pruned or cancelled, and before a model that nobody wants is saved and reported on.
 */
final class TrialListener implements FolderRun.Display {
  private final Search search;
  private final Trial.Proposal proposal;
  private final long start = System.nanoTime();
  private final List<Trial.Point> curve = new ArrayList<>();

  /** For each fold that has ended, the validation of the weights that it kept. */
  private final List<Report> kept = new ArrayList<>();

  private final List<String> warnings = new CopyOnWriteArrayList<>();
  private Map<String, Double> best = Map.of();
  private int folds = 1;
  private int epochs;
  private @Nullable Trial verdict;
  private volatile boolean cancelled;

  TrialListener(Search search, Trial.Proposal proposal) {
    this.search = search;
    this.proposal = proposal;
  }

  /** Before training starts. */
  void expectFolds(int count) {
    folds = count;
  }

  /** Any thread may call it. */
  void cancel() {
    cancelled = true;
  }

  /** For a run that has saved its model. */
  Trial saved(TrainedModel model) {
    Map<String, Double> metrics = means();
    if (search.metric.awaitsThreshold()) {
      model.scoresAtChosenThresholds().forEach(metrics::replace);
    }
    return trial(Trial.State.COMPLETE, metrics, null);
  }

  /** For a run that has thrown. */
  Trial thrown(Throwable cause) {
    return verdict != null
        ? verdict
        : trial(Trial.State.FAILED, Map.of(), Failure.of(cause, 0, ""));
  }

  @Override
  public void afterStep(Training training, Report step) {
    epochs = Math.max(epochs, step.epoch());
    if (cancelled) {
      throw new LockstepException("the search has ended");
    }
  }

  /** Folds are alike, so the first alone is compared. */
  @Override
  public void afterValidation(Training training, Report validation) {
    if (!kept.isEmpty()) {
      return;
    }
    SearchMetric metric = search.metric;
    if (best.isEmpty() || metric.gain(validation.metrics()) > metric.gain(best)) {
      best = validation.metrics();
    }
    double progress = (double) training.steps() / (training.stepsPerEpoch() * training.epochs());
    Trial.Point now = new Trial.Point(progress, metric.gain(best));
    int last = curve.size() - 1;
    if (last > 0 && curve.get(last).gain() == curve.get(last - 1).gain()) {
      curve.remove(last);
    }
    curve.add(now);
    if (search.prunes(proposal.number(), now)) {
      throw endAs(trial(Trial.State.PRUNED, best, null));
    }
  }

  @Override
  public void onEnd(Training training, History history) {
    List<Report> validations = history.validations();
    kept.add(history.best().orElse(validations.get(validations.size() - 1)));
    if (search.metric.awaitsThreshold()) {
      return;
    } else if (!Double.isFinite(search.metric.in(means()))) {
      throw new LockstepException(search.metric.name() + " is undefined on the validation rows");
    }
    Trial complete = trial(Trial.State.COMPLETE, means(), null);
    if (kept.size() == folds && !search.isLeading(complete)) {
      throw endAs(complete);
    }
  }

  @Override
  public void show(Notice notice) {
    if (notice.level() == Notice.Level.WARNING && epochs > 0) {
      warnings.add(notice.message());
    }
  }

  @Override
  public void onWarning(Training training, String message) {
    warnings.add(message);
  }

  @Override
  public void onFolder(Path folder) {}

  @Override
  public void onReading(String what, double share) {}

  private LockstepException endAs(Trial trial) {
    verdict = trial;
    return new LockstepException("trial " + proposal.number() + " cannot be the best");
  }

  private Map<String, Double> means() {
    Map<String, Double> means = new LinkedHashMap<>();
    for (Report fold : kept) {
      fold.metrics().forEach((name, value) -> means.merge(name, value / kept.size(), Double::sum));
    }
    return means;
  }

  private Trial trial(Trial.State state, Map<String, Double> metrics, @Nullable Failure failure) {
    double seconds = (System.nanoTime() - start) / 1e9;
    return new Trial(
        proposal,
        state,
        metrics,
        List.copyOf(curve),
        epochs,
        seconds,
        List.copyOf(warnings),
        failure);
  }
}
