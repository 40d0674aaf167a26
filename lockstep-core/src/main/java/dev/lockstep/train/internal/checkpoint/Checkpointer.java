package dev.lockstep.train.internal.checkpoint;

import dev.lockstep.cluster.internal.TorchrunAgent;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.membership.CollectiveError;
import dev.lockstep.comm.internal.membership.Suspension;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.FolderLock;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Signals;
import dev.lockstep.tensor.Scope;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides when a run saves or suspends. One thread of every rank calls it; only rank 0 has files.
 */
public final class Checkpointer implements AutoCloseable {
  private static final long STOP_FILE_NANOS = Duration.ofMillis(200).toNanos();

  private final @Nullable CheckpointSettings settings;
  private final RunState state;
  private final RunControl control;
  private final Group ranks;
  private final Optional<String> divided;

  private @Nullable CheckpointWriter writer;
  private @Nullable Suspension suspension;
  private long savedStep;
  private long savedAt = System.nanoTime();
  private long lookedAt = System.nanoTime() - STOP_FILE_NANOS;

  /** With null {@code settings} it does nothing. */
  public Checkpointer(@Nullable CheckpointSettings settings, RunState state) {
    this.settings = settings;
    this.state = state;
    control = state.control();
    ranks = state.ranks();
    divided = state.divided();
  }

  /** Has SIGINT and SIGTERM suspend the run until the result is closed. Null if they are not to. */
  public @Nullable Signals trapSignals() {
    return settings != null && settings.onSignal && !ranks.session().isEmbedded()
        ? Signals.trap(this::onSignal)
        : null;
  }

  /**
   * Takes the folder, and restores the run from it if that was asked for. All ranks call it.
   *
   * @param confirmNoFailure throws if weights that have just been copied cannot be trusted
   */
  public Optional<StoredCheckpoint> open(Consumer<Notice> notices, Runnable confirmNoFailure) {
    if (settings == null) {
      requireNoRegrouping();
      return Optional.empty();
    }
    takeFolder(settings, confirmNoFailure);
    if (ranks.rank() == 0 && ranks.recovery().hasTrained()) {
      notices.accept(
          Notice.info(whyNotFromMemory() + ", so the ranks go on from the last checkpoint"));
    }
    Optional<StoredCheckpoint> stored =
        writer == null ? Optional.empty() : toResume(settings, writer, notices);
    try (Scope scope = Scope.open()) {
      state.restore(stored);
    }
    if (stored.isPresent()) {
      String from = ", from " + stored.get().folder();
      String end =
          control.isStopped()
              ? "; the run had stopped early there, so nothing is left to train"
              : "";
      notices.accept(Notice.info("resuming after step " + control.steps() + from + end));
    }
    TorchrunAgent.noteTraining(ranks.session().variables());
    savedStep = control.steps();
    savedAt = System.nanoTime();
    return stored;
  }

  /** As the other, but the run goes on from the ranks' memory if there is a {@code handover}. */
  public Optional<StoredCheckpoint> open(
      Optional<Handover> handover, Consumer<Notice> notices, Runnable confirmNoFailure) {
    handover.ifPresent(present -> takeOver(present, notices, confirmNoFailure));
    return handover.isPresent() ? Optional.empty() : open(notices, confirmNoFailure);
  }

  private void takeOver(Handover handover, Consumer<Notice> notices, Runnable confirmNoFailure) {
    try (Scope scope = Scope.open()) {
      handover.restore(state);
    }
    if (settings != null) {
      takeFolder(settings, confirmNoFailure);
    }
    if (settings != null && writer != null) {
      savedStep =
          CheckpointFolder.checkpointsIn(settings.folder).stream()
              .mapToLong(CheckpointFolder::stepOf)
              .reduce(writer.lastStep(), Math::max);
      // A rank 0 that was lost may have been writing one.
      control.wantCheckpoint(writer.lastStep() == 0);
    }
    if (ranks.rank() == 0) {
      notices.accept(Notice.info(handover.describe()));
    }
  }

  /** Whether a run that was handed over has no checkpoint of its step. */
  public boolean isBehind() {
    return writer != null && savedStep < control.steps();
  }

  /** Before ranks join or leave. What is divided among them is handed over in a checkpoint. */
  public void beforeRegrouping() {
    if (divided.isPresent()) {
      save(false);
    }
    finish();
  }

  /** 0 if it does not save by steps. */
  public long everySteps() {
    return settings == null ? 0 : settings.everySteps;
  }

  /** Looks for the reasons to suspend that announce themselves to nobody. */
  public void poll() {
    if (settings == null || writer == null || System.nanoTime() - lookedAt < STOP_FILE_NANOS) {
      return;
    }
    lookedAt = System.nanoTime();
    if (settings.deadline != null && !Instant.now().isBefore(settings.deadline)) {
      control.suspend("the deadline");
    } else if (settings.stopFile != null && Files.isRegularFile(settings.stopFile)) {
      Disk.deleteFolder(settings.stopFile);
      control.suspend("the file " + settings.stopFile);
    }
  }

  /** A run that is about to stop is not saved yet, since it would go on if resumed from here. */
  public void saveIfDue() {
    if (settings == null) {
      return;
    }
    boolean due = isDue() && !control.isStopped();
    if (divided.isPresent() ? ranks.fromFirst("a checkpoint", due) : due) {
      save(false);
    }
  }

  public boolean isDue() {
    if (settings == null || writer == null) {
      return false;
    }
    boolean idle = writer.isIdle();
    if (control.steps() == savedStep) {
      control.wantCheckpoint(false);
      return false;
    }
    // A loop of one's own may take several steps between two looks.
    long every = settings.everySteps;
    boolean bySteps = every > 0 && control.steps() / every > savedStep / every;
    boolean byTime =
        idle && settings.every != null && System.nanoTime() - savedAt >= settings.every.toNanos();
    return control.wantsCheckpoint() || bySteps || byTime;
  }

  /** {@code stopped} is whether all ranks have agreed to end the run here. */
  public void afterEpoch(boolean stopped, boolean last) {
    if (settings != null && (settings.atEpochEnd || stopped || last)) {
      save(stopped);
    } else {
      saveIfDue();
    }
  }

  /** For a stream whose last epoch was not known to be the last when it ended. */
  public void afterLateEnd() {
    if (settings != null && !settings.atEpochEnd) {
      save(false);
    }
  }

  /** Returns once this step has a durable checkpoint. With {@code afresh}, it is a new one. */
  public void saveNow(boolean afresh) {
    if (afresh || control.steps() != savedStep) {
      save(false);
    }
    finish();
  }

  /** Saves now, as the end of a run that can be resumed. */
  public void suspend() {
    save(false);
    String written = finish().map(Path::toString).orElse(null);
    suspension = new Suspension("step", control.steps(), control.suspension(), written);
  }

  public boolean hasSuspended() {
    return suspension != null;
  }

  /** Throws the {@code StoppedException} of a run that it has suspended. */
  public void throwIfSuspended() {
    if (suspension != null) {
      throw suspension.toException();
    }
  }

  /** Waits until the last checkpoint is durable. */
  public Optional<Path> finish() {
    return writer == null ? Optional.empty() : writer.finish();
  }

  /** A rank 0 that regroups goes on writing meanwhile. */
  @Override
  public void close() {
    if (writer != null && ranks.isRegrouping()) {
      ranks.recovery().keep(writer);
    } else if (writer != null) {
      writer.close();
    }
  }

  private void takeFolder(CheckpointSettings given, Runnable confirmNoFailure) {
    if (ranks.rank() > 0) {
      ranks.recovery().discard(CheckpointWriter.class);
      return;
    }
    writer = ranks.recovery().take(CheckpointWriter.class).orElseGet(() -> newWriter(given));
    writer.checkCopiesWith(confirmNoFailure);
  }

  private CheckpointWriter newWriter(CheckpointSettings given) {
    if (ranks.recovery().hasLostSilentRank()) {
      FolderLock.evict(given.folder);
    }
    Duration patience = ranks.session().variables().lockPatience();
    return new CheckpointWriter(
        new CheckpointFolder(given.folder, patience), given.keep, given.afterEach);
  }

  private Optional<StoredCheckpoint> toResume(
      CheckpointSettings given, CheckpointWriter own, Consumer<Notice> notices) {
    if (!given.resume && ranks.session().variables().restarts() == 0) {
      Require.that(
          CheckpointFolder.checkpointsIn(given.folder).isEmpty(),
          given.folder
              + " holds checkpoints already. Go on from them with resume(true), or choose another folder.");
      return Optional.empty();
    }
    own.finish();
    Optional<StoredCheckpoint> stored =
        own.folder.newest(warning -> notices.accept(Notice.warning(warning)));
    if (stored.isEmpty()) {
      notices.accept(
          Notice.info(
              "there is no checkpoint in " + given.folder + " yet, so training starts afresh"));
    }
    return stored;
  }

  /** For a run with no checkpoints, which must not start afresh where it was to go on. */
  private void requireNoRegrouping() {
    if (ranks.recovery().isElastic() && divided.isPresent()) {
      throw CollectiveError.ofInput(
          whyNotFromMemory()
              + ", so going on without a lost rank needs checkpoints, and the job has none");
    } else if (ranks.rank() == 0 && ranks.recovery().hasTrained()) {
      throw new CollectiveError(whyNotFromMemory() + ", and the job has no checkpoints");
    }
  }

  private String whyNotFromMemory() {
    return divided
        .map(what -> "each rank holds a part of " + what)
        .orElse("no rank that is left holds a whole step");
  }

  private void save(boolean stopped) {
    if (settings == null) {
      return;
    } else if (writer != null) {
      control.wantCheckpoint(false);
    }
    try (Scope scope = Scope.open()) {
      state.save(stopped, settings.attachments, writer);
    }
    savedStep = control.steps();
    savedAt = System.nanoTime();
  }

  /** A second Ctrl-C does not wait. A second SIGTERM may be the launcher passing on the first. */
  private void onSignal(String name) {
    if (name.equals("SIGINT") && name.equals(control.suspension())) {
      System.exit(130);
    }
    control.suspend(name);
  }
}
