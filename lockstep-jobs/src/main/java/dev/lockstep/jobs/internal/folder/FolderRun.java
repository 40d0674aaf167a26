package dev.lockstep.jobs.internal.folder;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.Recovery;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.report.Recorder;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.jobs.internal.settings.TrainingSections;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.strategy.internal.threads.WatchedCall;
import dev.lockstep.train.Checkpoints;
import dev.lockstep.train.Fit;
import dev.lockstep.train.History;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A training that a file describes, as far as its run folder goes. */
public abstract class FolderRun {
  /**
   * Preparing data has no steps to time. A rank that dies meanwhile is noticed by its heartbeats.
   */
  public static final Duration STAGING = Duration.ofDays(2);

  /** A sound disk may take this long, however short the steps are. */
  private static final Duration SLOW_DISK = Duration.ofSeconds(5);

  /**
   * What the command line asked for.
   *
   * @param out null for a new folder under {@code runs}
   * @param checkpoints null for the file's own choice
   * @param overrides of the form {@code train.epochs=3}
   */
  public record Request(
      Path job,
      @Nullable Path out,
      @Nullable Path checkpoints,
      RunFolder.Intent intent,
      @Nullable Instant deadline,
      List<String> overrides) {}

  /** Shows one rank's run. */
  public interface Display extends Listener, ReadingProgress {
    void show(Notice notice);

    /** Called once the run folder is known, and held if this is rank 0. */
    void onFolder(Path folder);
  }

  /** What one rank has at the end of training, and the {@code rank} that it had then. */
  private record Trained(Fit fit, int rank) implements Recovery.Kept {
    @Override
    public void close() {
      fit.close();
    }
  }

  public Request request;
  private final TrainingSections sections;
  private @Nullable Path folder;
  private @Nullable RunFolder held;
  private @Nullable Recorder recorder;
  private @Nullable HistoryFile history;
  private @Nullable Trained lastSaved;
  private RunMark mark = RunMark.random();
  private volatile BooleanSupplier waitsForPeers = () -> false;
  private volatile Runnable tellPeers = () -> {};

  protected FolderRun(Request request, TrainingSections sections) {
    this.request = request;
    this.sections = sections;
    Require.that(
        !request.intent().resume() || request.out() != null,
        "--resume needs the run folder to go on with: give --out");
    if (request.intent().resume() && !request.intent().restarted()) {
      requireCheckpoints("--resume");
    }
    if (request.deadline() != null) {
      requireCheckpoints("--deadline");
    }
  }

  /** All files that it reads. */
  public abstract List<Path> files();

  /** Further ones, which only reading its tables shows. Another host needs them too. */
  public List<Path> namedPictures() {
    return List.of();
  }

  /** For a rank that has learnt only from its peers that the job has been restarted. */
  public final void noteRestart() {
    RunFolder.Intent asked = request.intent();
    Path out = request.out() != null ? request.out() : folder;
    request =
        new Request(
            request.job(),
            out,
            request.checkpoints(),
            new RunFolder.Intent(asked.overwrite(), out != null, true),
            request.deadline(),
            request.overrides());
  }

  /** All ranks call it. Returns rank 0's run folder. */
  public abstract Path run(Group ranks, Display display, Listener... others);

  /**
   * If its ranks can regroup in their processes, and {@link #run} be called again: the settings
   * that a process must have to join them.
   */
  public Optional<String> regroupsBy() {
    return Optional.empty();
  }

  public final boolean hasCheckpoints() {
    return sections.checkpoint().enabled();
  }

  public final void requireCheckpoints(String flag) {
    Require.that(
        hasCheckpoints(), flag + " needs checkpoints, and the job's checkpoint.enabled is false");
  }

  public final Path checkpointsOf(Path runFolder) {
    Path chosen =
        request.checkpoints() != null ? request.checkpoints() : sections.checkpoint().folder();
    return chosen != null ? chosen : runFolder.resolve(RunFolder.CHECKPOINTS);
  }

  /** The run folder, which is made now if it is a new one. */
  public final synchronized Path folder() {
    if (folder == null) {
      Path out = request.out();
      folder = out != null ? out : RunFolder.fresh(jobName().replaceFirst("\\.[^.]*$", ""));
    }
    return folder;
  }

  private String jobName() {
    return String.valueOf(request.job().getFileName());
  }

  /** What this run's checkpoints in that run folder say of it, before anything is fitted. */
  protected abstract CheckpointedJob describe(Path runFolder);

  protected boolean readsTopic() {
    return false;
  }

  /** Runs work that has no steps to time, and fails if a file blocks it for a step's time. */
  public final <T> T watched(Supplier<T> work) {
    Duration patience = Collections.max(List.of(sections.cluster().stepTimeout(), SLOW_DISK));
    return WatchedCall.unlessBlocked("the run", patience, waitsForPeers, work);
  }

  /**
   * The files in a run folder, besides the model, history and checkpoints, that such a run left.
   */
  protected List<Path> records(Path runFolder) {
    // Where no search has ended, a file with the name of its table may be the user's.
    boolean searched = Files.exists(runFolder.resolve(RunFolder.BEST_JOB));
    List<Path> ofSearch = searched ? RunFolder.searchFilesIn(runFolder) : List.of();
    return Stream.concat(Recorder.filesIn(runFolder).stream(), ofSearch.stream()).toList();
  }

  /** For rank 0 or a launcher, within {@link #owning}. */
  public final synchronized RunFolder runFolder() {
    if (held == null) {
      held = new RunFolder(this, folder());
    }
    return held;
  }

  /**
   * Does all the work of rank 0 or of a launcher, which ends with a saved model. A folder that
   * exists is taken first, so that nobody waits for the data only to be refused.
   */
  public final <T> T owning(Consumer<Notice> notes, Supplier<T> work) {
    return owning(notes, work, RunFolder::close);
  }

  private <T> T owning(Consumer<Notice> notes, Supplier<T> work, Consumer<RunFolder> release) {
    try {
      return watched(
          () -> {
            if (request.out() != null && runFolder().exists()) {
              runFolder().claim(notes);
            }
            T result = work.get();
            runFolder().complete();
            return result;
          });
    } finally {
      Optional.ofNullable(held).ifPresent(release);
    }
  }

  /**
   * All ranks call it. Each does the work, and rank 0 does so {@link #owning} the folder. It holds
   * that from one group to the next, for as long as it is rank 0.
   */
  protected final <T> T together(Group ranks, Consumer<Notice> notes, Supplier<T> work) {
    waitsForPeers = ranks.detector()::isWaiting;
    tellPeers = ranks.detector()::moved;
    Recovery recovery = ranks.recovery();
    if (recovery.isElastic()) {
      mark = new RunMark(fromFirst(ranks, "the run's mark", mark::id));
    }
    if (ranks.rank() > 0) {
      recovery.discard(RunFolder.class);
      held = null;
      return watched(work);
    } else if (recovery.hasRegrouped() && recovery.take(RunFolder.class).isEmpty()) {
      runFolder().takeOver(recovery.hasLostSilentRank(), mark, notes);
    }
    return owning(notes, work, recovery.isElastic() ? recovery::keep : RunFolder::close);
  }

  /** Keeps the other ranks patient while this one does long work alone. */
  protected final void moved() {
    requireFolder();
    tellPeers.run();
  }

  /**
   * For rank 0, before it writes: throws if it was frozen, and another rank has taken its place.
   */
  public final void requireFolder() {
    Optional.ofNullable(held).ifPresent(RunFolder::requireHeld);
  }

  /** All ranks call it when training is about to start. Returns rank 0's run folder. */
  protected final Path begin(Group ranks, Consumer<Notice> notes) {
    if (ranks.rank() == 0 && !ranks.recovery().hasRegrouped()) {
      runFolder().begin(notes);
    }
    if (ranks.rank() == 0 && ranks.recovery().isElastic()) {
      runFolder().leave(mark);
    }
    Path first = Path.of(fromFirst(ranks, "the run folder", () -> folder().toString()));
    folder = request.out() == null ? first : folder;
    return first;
  }

  /**
   * All ranks call it, after {@link #begin}. They train, and rank 0 saves. Where ranks can regroup,
   * all keep the trained model until it is saved, so that another can do that.
   */
  protected final void trainAndSave(Group ranks, Supplier<Fit> training, Consumer<Fit> save) {
    Recovery recovery = ranks.recovery();
    boolean hasEnded = recovery.find(Trained.class).isPresent();
    if (!recovery.hasRegrouped() || !ranks.fromFirst("whether training has ended", hasEnded)) {
      recovery.discard(Trained.class);
      recovery.keep(new Trained(training.get(), ranks.rank()));
    }
    Trained trained = ranks.rank() == 0 ? recovery.find(Trained.class).orElseThrow() : null;
    if (trained != null && !trained.equals(lastSaved)) {
      requireFolder();
      if (trained.rank() > 0) {
        requireNonNull(history).replace(folder().resolve(HistoryFile.NAME));
        recorder = newRecorder(folder(), 0);
      }
      save.accept(trained.fit());
      lastSaved = trained;
    }
    if (recovery.isElastic()) {
      ranks.gather("the end of saving", new byte[0]);
    }
    recovery.discard(Trained.class);
  }

  public static String fromFirst(Group ranks, String what, Supplier<String> text) {
    return new String(
        ranks.fromFirst(what, (ranks.rank() == 0 ? text.get() : "").getBytes(UTF_8)), UTF_8);
  }

  /** Has a trainer write to a run folder, and show its progress. Only rank 0 has a {@code job}. */
  protected final Trainer.Builder writing(
      Trainer.Builder trainer,
      Path runFolder,
      @Nullable CheckpointedJob job,
      Display display,
      Listener... others) {
    return writing(trainer, runFolder, 0, job, display, others);
  }

  /** As the other, for each {@code fold} of a cross-validation in turn, from 1. */
  protected final Trainer.Builder writing(
      Trainer.Builder trainer,
      Path runFolder,
      int fold,
      @Nullable CheckpointedJob job,
      Display display,
      Listener... others) {
    if (history == null || fold <= 1) {
      display.onFolder(runFolder);
      history = new HistoryFile(runFolder, this::requireFolder);
    }
    history = fold > 0 ? history.nextFold() : history;
    trainer.listener(history).listener(display);
    Arrays.stream(others).forEach(trainer::listener);
    // Last, since checkpoints know the others by their places.
    recorder = newRecorder(runFolder, fold);
    trainer.listener(recorder);
    if (!hasCheckpoints()) {
      return trainer;
    }
    Checkpoints timed =
        sections
            .checkpoint()
            .timing()
            .apply(Checkpoints.in(CheckpointFolder.ofFold(checkpointsOf(runFolder), fold)));
    Path stopFile = runFolder.resolve(RunFolder.STOP_FILE);
    Checkpoints checkpoints = timed.resume(request.intent().resume()).suspendOnFile(stopFile);
    checkpoints = job == null ? checkpoints : job.attachTo(checkpoints);
    Instant deadline = request.deadline();
    return trainer.checkpoints(deadline == null ? checkpoints : checkpoints.suspendAt(deadline));
  }

  /** On rank 0, once the model of a trainer from {@link #writing} is saved. */
  protected final void report(History trained, Recorder.Findings findings, Consumer<Notice> notes) {
    requireNonNull(recorder).conclude(trained, findings, notes);
  }

  private Recorder newRecorder(Path runFolder, int fold) {
    return new Recorder(runFolder, fold, jobName(), sections.wishes(), readsTopic());
  }
}
