package dev.lockstep.jobs.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.report.Recorder;
import dev.lockstep.train.Checkpoints;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A training that a file describes, as far as its run folder goes. */
public abstract class FolderRun {
  /**
   * Preparing data has no steps to time. A rank that dies meanwhile is noticed by its heartbeats.
   */
  protected static final Duration STAGING = Duration.ofDays(2);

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
  public interface Display extends Listener {
    void println(String line);

    /** Called once the run folder is known, and held if this is rank 0. */
    void onFolder(Path folder);
  }

  protected Request request;
  private final CheckpointSection checkpoint;
  private final Recorder.Wishes wishes;
  private @Nullable Path folder;
  private @Nullable Recorder recorder;

  protected FolderRun(Request request, CheckpointSection checkpoint, Recorder.Wishes wishes) {
    this.wishes = wishes;
    this.request = request;
    this.checkpoint = checkpoint;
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

  /** For a rank that has learnt only from its peers that the job has been restarted. */
  public final void noteRestart() {
    RunFolder.Intent asked = request.intent();
    request =
        new Request(
            request.job(),
            request.out(),
            request.checkpoints(),
            new RunFolder.Intent(asked.overwrite(), request.out() != null, true),
            request.deadline(),
            request.overrides());
  }

  /** All ranks call it. Returns rank 0's run folder. */
  public abstract Path run(Group ranks, Display display, Listener... others);

  public final boolean hasCheckpoints() {
    return checkpoint.enabled();
  }

  public final void requireCheckpoints(String flag) {
    Require.that(
        hasCheckpoints(), flag + " needs checkpoints, and the job's checkpoint.enabled is false");
  }

  public final Path checkpointsOf(Path runFolder) {
    Path chosen = request.checkpoints() != null ? request.checkpoints() : checkpoint.folder();
    return chosen != null ? chosen : runFolder.resolve(RunFolder.CHECKPOINTS);
  }

  /** The run folder, which is made now if it is a new one. */
  public final synchronized Path folder() {
    if (folder == null) {
      Path out = request.out();
      folder =
          out != null
              ? out
              : RunFolder.fresh(
                  String.valueOf(request.job().getFileName()).replaceFirst("\\.[^.]*$", ""));
    }
    return folder;
  }

  /** Takes the run folder, if this run may use it. */
  public final RunFolder claim(Path runFolder) {
    return RunFolder.open(runFolder, checkpointsOf(runFolder), request.intent());
  }

  /** Fails now if {@link #claim} would, so that nobody waits for the data first. */
  final void requireUsableFolder() {
    Path out = request.out();
    if (out != null) {
      RunFolder.requireUsable(out, checkpointsOf(out), request.intent());
    }
  }

  /**
   * All ranks call it. Each does the work with rank 0's run folder, which that holds meanwhile, and
   * returns it.
   */
  protected final Path inFolder(Group ranks, Consumer<Path> work) {
    boolean first = ranks.rank() == 0;
    Path chosen =
        Path.of(
            new String(
                ranks.fromFirst(
                    "the run folder", (first ? folder().toString() : "").getBytes(UTF_8)),
                UTF_8));
    try (RunFolder held = first ? claim(chosen) : null) {
      ranks.gather("the run folder", new byte[0]);
      work.accept(chosen);
    }
    return chosen;
  }

  /** Has a trainer write to a run folder, and show its progress. */
  protected final Trainer.Builder writing(
      Trainer.Builder trainer, Path runFolder, Display display, Listener... others) {
    display.onFolder(runFolder);
    trainer.listener(new HistoryFile(runFolder)).listener(display);
    Arrays.stream(others).forEach(trainer::listener);
    // Last, since checkpoints know the others by their places.
    recorder = new Recorder(runFolder, String.valueOf(request.job().getFileName()), wishes);
    trainer.listener(recorder);
    if (!hasCheckpoints()) {
      return trainer;
    }
    Checkpoints checkpoints =
        checkpoint
            .timing()
            .apply(Checkpoints.in(checkpointsOf(runFolder)))
            .resume(request.intent().resume())
            .suspendOnFile(runFolder.resolve(RunFolder.STOP_FILE));
    Instant deadline = request.deadline();
    return trainer.checkpoints(deadline == null ? checkpoints : checkpoints.suspendAt(deadline));
  }

  /** On rank 0, once the model of a trainer from {@link #writing} is saved. */
  protected final void report(Fit fit, Recorder.Findings findings, Consumer<String> notes) {
    requireNonNull(recorder).conclude(fit.history(), findings, notes);
  }
}
