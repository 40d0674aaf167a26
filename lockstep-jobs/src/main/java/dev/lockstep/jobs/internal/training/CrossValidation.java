package dev.lockstep.jobs.internal.training;

import static java.util.Objects.requireNonNull;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Signals;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.jobs.internal.scoring.FoldScores;
import dev.lockstep.jobs.internal.staging.Staging;
import dev.lockstep.model.internal.networks.FoldAverage;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Scope;
import dev.lockstep.train.Fit;
import dev.lockstep.train.History;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Training;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Trains a model for each fold in turn, on all ranks, and saves their average. Each fold has its
 * own checkpoints, and one that has ended resumes with nothing left to train.
 */
final class CrossValidation {
  /** Keeps a signal that comes between two folds for the next one. */
  private static final class PendingSignal implements Listener {
    private volatile boolean pending;

    @Override
    public void onStart(Training training) {
      if (pending) {
        training.suspend();
      }
    }
  }

  private final TrainingRun run;
  private final Group ranks;
  private final FolderRun.Display display;
  private final int folds;
  private final PendingSignal signal = new PendingSignal();
  private final List<Listener> listeners;
  private final List<Dataset> heldOut = new ArrayList<>();

  private final List<FoldScores.Fold> scores = new ArrayList<>();
  private @Nullable History last;

  CrossValidation(TrainingRun run, Group ranks, FolderRun.Display display, Listener... others) {
    this.run = run;
    this.ranks = ranks;
    this.display = display;
    folds = run.job.data().split().folds();
    listeners = Stream.concat(Arrays.stream(others), Stream.of(signal)).toList();
  }

  /** All ranks call it. {@code first} has the first fold's rows, and {@code rowsOf} gives any's. */
  void train(PreparedFit first, IntFunction<Staging.Staged> rowsOf, Path runFolder) {
    boolean traps = run.hasCheckpoints() && !ranks.session().isEmbedded();
    try (FoldAverage average =
        ranks.rank() == 0 ? new FoldAverage(first.fitted().spec(), folds) : null) {
      try (Signals signals = traps ? Signals.trap(name -> signal.pending = true) : null) {
        for (int fold = 1; fold <= folds; fold++) {
          Staging.Staged rows = fold == 1 ? first.data() : rowsOf.apply(fold);
          // In a resumed run, a fold that had not begun still needs its first weights.
          Path checkpoints = CheckpointFolder.ofFold(run.checkpointsOf(runFolder), fold);
          boolean follows =
              ranks.rank() > 0 || !CheckpointFolder.checkpointsIn(checkpoints).isEmpty();
          PreparedFit prepared =
              new PreparedFit(first.fitted(), first.heads(), rows, follows, fold);
          trainFold(prepared, runFolder, average == null ? null : average.models().get(fold - 1));
        }
      }
      if (average != null) {
        save(first, average, runFolder);
      }
    }
  }

  private void trainFold(PreparedFit prepared, Path runFolder, @Nullable Module into) {
    Staging.Staged rows = prepared.data();
    Dataset validation = requireNonNull(rows.validation());
    if (into != null) {
      display.show(Notice.info("fold " + prepared.fold() + " of " + folds + ": " + rows.sizes()));
    }
    try (Fit fit =
            run.fit(ranks, prepared, runFolder, display, listeners.toArray(Listener[]::new));
        Scope scope = Scope.open()) {
      if (into != null) {
        into.loadState(fit.model().module().state());
        heldOut.add(validation);
        last = fit.history();
        scores.add(
            new FoldScores.Fold(
                rows.train().size(), validation.size(), TrainingResult.kept(fit.history())));
      }
    }
  }

  private void save(PreparedFit first, FoldAverage average, Path runFolder) {
    FoldScores all = new FoldScores(scores);
    all.describe().forEach(display::show);
    String json = all.toJson().toPrettyString() + "\n";
    Disk.publish(runFolder.resolve(RunFolder.FOLDS), draft -> Files.writeString(draft, json));
    TrainingResult trained =
        new TrainingResult(average, average.models(), heldOut, requireNonNull(last), all);
    run.save(first, trained, runFolder, display::show);
  }
}
