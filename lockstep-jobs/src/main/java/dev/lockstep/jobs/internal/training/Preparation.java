package dev.lockstep.jobs.internal.training;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.membership.FailureDetector;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.scoring.Head;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.staging.Staging;
import dev.lockstep.jobs.internal.staging.Tables;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Takes a run's job to its encoders and its staged rows, on one task or on all ranks. */
final class Preparation {
  private final FolderRun run;
  private final Job job;

  /** One of the two is null. */
  private final @Nullable Tables tables;

  private final @Nullable TopicRows topic;
  private @Nullable Staging staging;

  /** What a rank takes from one group to the next. */
  private @Nullable String fittedEncoders;

  private @Nullable PreparedFit prepared;
  private final Object preparing = new Object();
  private volatile ReadingProgress progress = ReadingProgress.NONE;

  /** Finds the job's tables, and opens none. */
  Preparation(FolderRun run, Job job) {
    this.run = run;
    this.job = job;
    ReadingProgress shown = (what, share) -> progress.onReading(what, share);
    topic = job.topic().map(section -> new TopicRows(run, job, section, shown)).orElse(null);
    tables = topic != null ? null : new Tables(job.data(), Job.folderOf(run.request.job()));
  }

  /** Those of the tables. */
  List<Path> files() {
    return topic != null ? topic.files() : requireNonNull(tables).files();
  }

  /** Those that the tables name. */
  List<Path> namedPictures() {
    return tables == null ? List.of() : tables.namedPictures();
  }

  /** Those of the tables. */
  Map<String, String> checksums() {
    return topic != null ? topic.checksums() : staging(job).checksums();
  }

  /** For a task that sees the run folder. */
  boolean resumes() {
    return run.request.out() != null && run.runFolder().resumes();
  }

  /** For a task that sees the run folder: those of the checkpoints that it resumes, or new ones. */
  Encoders encoders(Consumer<Notice> notes) {
    Optional<CheckpointedJob> saved =
        resumes() ? CheckpointedJob.ofNewest(run.checkpointsOf(run.folder())) : Optional.empty();
    Optional<String> conflict =
        saved.flatMap(earlier -> run.runFolder().job().conflictWith(earlier));
    if (conflict.isPresent()) {
      throw new BadInputException(
          "cannot resume from " + run.checkpointsOf(run.folder()) + ": " + conflict.get());
    }
    Fitting fitting = new Fitting(job, resumes() ? FittingRules.FORMAT_1 : FittingRules.CURRENT);
    return saved
        .map(CheckpointedJob::encoders)
        .map(fitting::resumed)
        .orElseGet(() -> fit(fitting, notes));
  }

  private Encoders fit(Fitting fitting, Consumer<Notice> notes) {
    return topic != null
        ? topic.encoders(fitting, notes)
        : fitting.encoders(fitting.survey(staging(job), notes), notes);
  }

  /** For a task that does not hold the tables and their state itself. */
  PreparedFit prepare(Encoders encoders, boolean follows, Consumer<Notice> notes) {
    FittedJob fitted = FittedJob.of(job, encoders);
    new MemoryCheck(fitted).requireDenseWeights();
    // Frozen weights never come from the servers.
    return stage(fitted, follows && job.frozen().list().isEmpty(), null, notes);
  }

  private PreparedFit prepare(
      Encoders encoders,
      Group ranks,
      JobPipeline.@Nullable Service service,
      Consumer<Notice> notes) {
    boolean follows =
        ranks.rank() > 0 || (ranks.recovery().hasRegrouped() ? hasSaved() : resumes());
    // A group that has failed leaves this work running, and the next one waits for its result.
    synchronized (preparing) {
      if (prepared == null) {
        FittedJob fitted = FittedJob.of(job, encoders);
        MemoryCheck memory = new MemoryCheck(fitted);
        memory.requireTraining(ranks, 1);
        PreparedFit staged = stage(fitted, follows, service, notes);
        memory.requireTraining(ranks, staged.data().train().size());
        prepared = staged;
      }
      return new PreparedFit(
          prepared.fitted(), prepared.heads(), prepared.data(), follows, prepared.fold());
    }
  }

  private boolean hasSaved() {
    return !CheckpointFolder.checkpointsIn(run.checkpointsOf(run.folder())).isEmpty();
  }

  private PreparedFit stage(
      FittedJob fitted,
      boolean follows,
      JobPipeline.@Nullable Service service,
      Consumer<Notice> notes) {
    // These check the job against the labels, which is worth knowing before the rows are encoded.
    List<Head> heads = fitted.heads();
    int fold = job.data().split().folds() > 0 ? 1 : 0;
    return new PreparedFit(fitted, heads, rows(fitted, fold, service, notes), follows, fold);
  }

  /** {@code fold} is as in {@link PreparedFit}. */
  Staging.Staged rows(
      FittedJob fitted, int fold, JobPipeline.@Nullable Service service, Consumer<Notice> notes) {
    if (topic != null) {
      return topic.stage(fitted, notes);
    }
    return service == null
        ? staging(fitted.job()).stage(fitted.encoders(), fold, notes)
        : JobPipeline.from(
            service, fitted.job(), fitted.encoders(), fold, Job.folderOf(run.request.job()));
  }

  /** One for the whole run, so that all its passes are over the same files. */
  private synchronized Staging staging(Job settled) {
    if (staging == null) {
      staging =
          new Staging(
              requireNonNull(tables).readBy(settled.data()),
              job.training().seed(),
              (what, share) -> progress.onReading(what, share));
    }
    return staging;
  }

  /**
   * Rank 0 gives the encoders, and one rank of each host stages the data. The others wait, and then
   * find it in the cache.
   */
  PreparedFit onAllRanks(
      Group ranks, JobPipeline.@Nullable Service service, FolderRun.Display display) {
    progress = display;
    Consumer<Notice> notes = display::show;
    FailureDetector detector = ranks.detector();
    Duration usual = detector.setTimeout(FolderRun.STAGING);
    Supplier<String> fit =
        () -> ranks.interruptibly(() -> run.watched(() -> encoders(notes))).toJson().toString();
    String known = fittedEncoders;
    fittedEncoders = FolderRun.fromFirst(ranks, "the encoders", known == null ? fit : () -> known);
    Encoders encoders = Encoders.parse(fittedEncoders);
    detector.setTimeout(usual);
    return inTurn(ranks, () -> run.watched(() -> prepare(encoders, ranks, service, notes)));
  }

  /** All ranks call it. It fills each host's cache. */
  FittedJob stageAhead(Group ranks, FolderRun.Display display) {
    progress = display;
    Supplier<PreparedFit> prepare = () -> prepare(encoders(display::show), false, display::show);
    return inTurn(ranks, () -> run.watched(prepare)).fitted();
  }

  /** One rank of each host goes first, and the others then find its work in the cache. */
  static <T> T inTurn(Group ranks, Supplier<T> prepare) {
    FailureDetector detector = ranks.detector();
    Duration usual = detector.setTimeout(FolderRun.STAGING);
    T own = ranks.localRank() == 0 ? ranks.interruptibly(prepare) : null;
    ranks.gather("the end of staging", new byte[0]);
    T prepared = own != null ? own : ranks.interruptibly(prepare);
    ranks.gather("the end of staging", new byte[0]);
    detector.setTimeout(usual);
    return prepared;
  }
}
