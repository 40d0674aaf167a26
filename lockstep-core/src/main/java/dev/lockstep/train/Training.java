package dev.lockstep.train;

import dev.lockstep.cluster.Layout;
import dev.lockstep.comm.Communicator;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.nn.Module;
import dev.lockstep.train.internal.Stepper;
import dev.lockstep.train.internal.TimelineSource;
import dev.lockstep.train.internal.checkpoint.RunControl;
import java.util.OptionalInt;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A run in progress, as its listeners see it. */
public final class Training extends TimelineSource {
  private static final Logger LOG = LoggerFactory.getLogger(Trainer.class);

  final RunControl control = new RunControl();
  final Replicas replicas;
  final LoopSettings settings;
  final BatchSource source;
  final boolean isValidated;
  private final Stepper stepper;
  private final Hardware.Taken hardware;

  /** {@code hardware} is what this process's workers compute on. */
  Training(
      Replicas replicas,
      LoopSettings settings,
      BatchSource source,
      boolean isValidated,
      Stepper stepper,
      Hardware.Taken hardware) {
    super(stepper, replicas.weights.scaling());
    this.replicas = replicas;
    this.settings = settings;
    this.source = source;
    this.isValidated = isValidated;
    this.stepper = stepper;
    this.hardware = hardware;
  }

  /**
   * A listener may read it, run it, set the modes of its modules, and freeze or thaw parameters
   * that were trainable at first. All replicas follow, and what it sets stays. Where weights are
   * averaged, it has their average in {@link Listener#afterValidation} and {@link Listener#onEnd}.
   */
  public Module model() {
    return replicas.weights.module();
  }

  /** That of this process. */
  public Layout layout() {
    return replicas.layout();
  }

  /** What this process computes on, in words: {@code cuda:0 (NVIDIA H100), in bf16}. */
  public String device() {
    return hardware.toString();
  }

  public boolean isOnGpus() {
    return hardware.onGpus();
  }

  /** The job's ranks. Listeners may use it, if those of every rank make the same calls. */
  public Communicator communicator() {
    return replicas.communicator();
  }

  /** How many processes train. */
  public int ranks() {
    return stepper.ranks();
  }

  /** How many epochs run unless something stops them. For a stream, {@link Integer#MAX_VALUE}. */
  public int epochs() {
    return settings.epochs();
  }

  public long stepsPerEpoch() {
    return source.stepsPerEpoch();
  }

  /** The steps taken so far, those before a resume included. */
  public long steps() {
    return control.steps();
  }

  /** For a stream, how many samples are in this rank's buffer. */
  public OptionalInt buffered() {
    return source.buffered();
  }

  /**
   * Ends the run on all ranks after the current step, as if it were the last; resuming it trains no
   * further. Any thread may call it.
   */
  public void stop() {
    control.stop();
  }

  /** Saves a checkpoint after the current step; asked on a rank other than 0, after the next. */
  public void checkpoint() {
    requireCheckpoints();
    control.wantCheckpoint(true);
  }

  /**
   * Saves a checkpoint after the current step, from which the run can be resumed, and has {@code
   * fit} throw {@link dev.lockstep.StoppedException} on all ranks. Any thread may call it.
   */
  public void suspend() {
    requireCheckpoints();
    control.suspend("a call of suspend()");
  }

  void noticeStart() {
    hardware.notices().forEach(this::notice);
    replicas.weights.powerSgd().ifPresent(state -> notice(Notice.info(state.describe())));
    // A checkpoint has replaced the initial weights.
    replicas.weights.loadNotice().filter(unused -> steps() == 0).ifPresent(this::notice);
  }

  void warn(String message) {
    notice(Notice.warning(message));
  }

  void notice(Notice notice) {
    notice.log(LOG);
    for (Listener listener : settings.listeners()) {
      if (notice.level() == Notice.Level.WARNING) {
        listener.onWarning(this, notice.message());
      } else {
        listener.onNotice(this, notice.message());
      }
    }
  }

  private void requireCheckpoints() {
    Require.that(
        settings.checkpoints() != null,
        "this trainer has no checkpoints: call checkpoints(...) on its builder");
  }
}
