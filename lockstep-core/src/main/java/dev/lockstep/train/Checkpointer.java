package dev.lockstep.train;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cluster.internal.TorchrunAgent;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Signals;
import dev.lockstep.train.internal.CheckpointFolder;
import dev.lockstep.train.internal.CheckpointWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Decides when a run saves or suspends. Replica 0 of every rank calls it; only rank 0 has files.
 */
final class Checkpointer implements AutoCloseable {
  private static final long STOP_FILE_NANOS = Duration.ofMillis(200).toNanos();

  private final @Nullable Checkpoints settings;
  private final Training training;
  private final RunState state;
  private final boolean restarted;
  private @Nullable CheckpointFolder folder;
  private @Nullable CheckpointWriter writer;
  private @Nullable Signals signals;
  private long savedStep;
  private long savedAt = System.nanoTime();
  private long lookedAt = System.nanoTime() - STOP_FILE_NANOS;

  /** With null {@code settings} it does nothing. */
  Checkpointer(@Nullable Checkpoints settings, Training training, RunState state) {
    this.settings = settings;
    this.training = training;
    this.state = state;
    restarted = Group.of(training.communicator()).session().variables().restarts() > 0;
  }

  /** Takes the folder, and restores the run from it if that was asked for. All ranks call it. */
  Optional<CheckpointFolder.Stored> open() {
    if (settings == null) {
      return Optional.empty();
    }
    if (settings.onSignal && !Group.of(training.communicator()).session().isGuest()) {
      signals = Signals.trap(this::onSignal);
    }
    Optional<CheckpointFolder.Stored> stored = Optional.empty();
    if (training.communicator().rank() == 0) {
      folder =
          new CheckpointFolder(
              settings.folder,
              Group.of(training.communicator()).session().variables().lockPatience());
      writer = new CheckpointWriter(folder, settings.keep, settings.afterEach);
      if (settings.resume || restarted) {
        stored = folder.newest(training::warn);
        if (stored.isEmpty()) {
          training.notice(
              "there is no checkpoint in " + settings.folder + " yet, so training starts afresh");
        }
      } else {
        Require.that(
            CheckpointFolder.checkpointsIn(settings.folder).isEmpty(),
            settings.folder
                + " holds checkpoints already. Go on from them with resume(true), or choose another folder.");
      }
    }
    state.restore(stored);
    TorchrunAgent.noteTraining(Group.of(training.communicator()).session().variables());
    savedStep = training.steps();
    savedAt = System.nanoTime();
    return stored;
  }

  /** 0 if it does not save by steps. */
  long everySteps() {
    return settings == null ? 0 : settings.everySteps;
  }

  /** Looks for the reasons to suspend that announce themselves to nobody. */
  void poll() {
    if (settings == null || writer == null || System.nanoTime() - lookedAt < STOP_FILE_NANOS) {
      return;
    }
    lookedAt = System.nanoTime();
    if (settings.deadline != null && !Instant.now().isBefore(settings.deadline)) {
      training.suspend("the deadline");
    } else if (settings.stopFile != null && Files.isRegularFile(settings.stopFile)) {
      Disk.deleteFolder(settings.stopFile);
      training.suspend("the file " + settings.stopFile);
    }
  }

  /** A run that is about to stop is not saved yet, since it would go on if resumed from here. */
  void saveIfDue() {
    boolean due = isDue() && !training.isStopped();
    if (training.stream != null && settings != null) {
      due =
          Group.of(training.communicator()).fromFirst("a checkpoint", new byte[due ? 1 : 0]).length
              > 0;
    }
    if (due) {
      save(false);
    }
  }

  boolean isDue() {
    if (settings == null || writer == null) {
      return false;
    }
    boolean idle = writer.isIdle();
    boolean bySteps = settings.everySteps > 0 && training.steps() % settings.everySteps == 0;
    boolean byTime =
        idle && settings.every != null && System.nanoTime() - savedAt >= settings.every.toNanos();
    if (training.steps() == savedStep) {
      training.takeCheckpointRequest();
      return false;
    }
    return training.wantsCheckpoint() || bySteps || byTime;
  }

  /** {@code stopped} is whether all ranks have agreed to end the run here. */
  void afterEpoch(boolean stopped, boolean last) {
    if (settings != null && (settings.atEpochEnd || stopped || last)) {
      save(stopped);
    } else {
      saveIfDue();
    }
  }

  /** For a stream whose last epoch was not known to be the last when it ended. */
  void afterLateEnd() {
    if (settings != null && !settings.atEpochEnd) {
      save(false);
    }
  }

  /** Saves now, and returns what to tell the user. */
  String suspend() {
    save(false);
    return "stopped after step "
        + training.steps()
        + " by "
        + training.suspension()
        + finish().map(written -> "; the checkpoint is " + written).orElse("");
  }

  /** Waits until the last checkpoint is durable. */
  Optional<Path> finish() {
    return writer == null ? Optional.empty() : writer.finish();
  }

  @Override
  public void close() {
    if (signals != null) {
      signals.close();
    }
    if (writer != null) {
      writer.close();
    }
    if (folder != null) {
      folder.close();
    }
  }

  private void save(boolean stopped) {
    if (writer != null) {
      training.takeCheckpointRequest();
      writer.start(
          state.capture(stopped).with(requireNonNull(settings).attachments),
          training::confirmNoFailure);
      if (training.crew != null) {
        // The servers write from their tables, having no room for a copy.
        writer.finish();
      }
      savedStep = training.steps();
      savedAt = System.nanoTime();
    } else if (settings != null) {
      state.buffers();
    }
  }

  /** A second Ctrl-C does not wait. A second SIGTERM may be the launcher passing on the first. */
  private void onSignal(String name) {
    if (name.equals("SIGINT") && training.suspension().equals(name)) {
      System.exit(130);
    }
    training.suspend(name);
  }
}
