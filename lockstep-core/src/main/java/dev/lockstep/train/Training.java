package dev.lockstep.train;

import dev.lockstep.cluster.Layout;
import dev.lockstep.comm.Communicator;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.TimelineSummary;
import dev.lockstep.nn.Module;
import dev.lockstep.train.internal.Crew;
import dev.lockstep.train.internal.Gauges;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A run in progress, as its listeners see it. */
public final class Training {
  private static final Logger LOG = LoggerFactory.getLogger(Trainer.class);

  static final int ENDLESS = Integer.MAX_VALUE;

  private final Replicas replicas;
  private final Module model;
  private final String device;
  private final LoopSettings settings;
  private final long stepsPerEpoch;
  private final AtomicBoolean checkpointWanted = new AtomicBoolean();
  private final AtomicReference<@Nullable String> suspension = new AtomicReference<>();
  private volatile boolean stopped;
  private volatile long steps;

  /** Null unless it trains on a stream. */
  final @Nullable Samples stream;

  /** Null unless servers hold the weights. */
  final @Nullable Crew crew;

  static {
    Gauges.ACCESS.set(
        new Gauges.Access() {
          @Override
          public List<TimelineSummary> timesheets(Training training, boolean withSpans) {
            return training.crew != null
                ? training.crew.timesheets()
                : training.replicas.timelines().gather(withSpans);
          }

          @Override
          public OptionalInt buffered(Training training) {
            return training.stream == null
                ? OptionalInt.empty()
                : OptionalInt.of(training.stream.level().size());
          }
        });
  }

  Training(
      Replicas replicas,
      LoopSettings settings,
      long stepsPerEpoch,
      @Nullable Crew crew,
      @Nullable Samples stream) {
    this.stream = stream;
    this.crew = crew;
    this.replicas = replicas;
    this.settings = settings;
    this.stepsPerEpoch = stepsPerEpoch;
    model = replicas.model().module();
    device = crew != null ? crew.device() : replicas.hardware().toString();
  }

  /**
   * A listener may read it, run it, set the modes of its modules, and freeze or thaw parameters
   * that were trainable at first. All replicas follow, and what it sets stays.
   */
  public Module model() {
    return model;
  }

  /** That of this process. */
  public Layout layout() {
    return replicas.layout();
  }

  /** What this process computes on, in words: {@code cuda:0 (NVIDIA H100), in bf16}. */
  public String device() {
    return device;
  }

  /** The job's ranks. Listeners may use it, if those of every rank make the same calls. */
  public Communicator communicator() {
    return replicas.communicator();
  }

  /** How many processes train. */
  public int ranks() {
    return crew != null ? crew.ranks() : communicator().size();
  }

  /** How many epochs run unless something stops them. For a stream, {@link Integer#MAX_VALUE}. */
  public int epochs() {
    return settings.epochs();
  }

  public long stepsPerEpoch() {
    return stepsPerEpoch;
  }

  /** The steps taken so far, those before a resume included. */
  public long steps() {
    return steps;
  }

  /**
   * Ends the run on all ranks after the current step, as if it were the last; resuming it trains no
   * further. Any thread may call it.
   */
  public void stop() {
    stopped = true;
  }

  /** Saves a checkpoint after the current step; asked on a rank other than 0, after the next. */
  public void checkpoint() {
    requireCheckpoints();
    checkpointWanted.set(true);
  }

  /**
   * Saves a checkpoint after the current step, from which the run can be resumed, and has {@code
   * fit} throw {@link dev.lockstep.StoppedException} on all ranks. Any thread may call it.
   */
  public void suspend() {
    requireCheckpoints();
    suspend("a call of suspend()");
  }

  void suspend(String reason) {
    suspension.compareAndSet(null, reason);
  }

  boolean isSuspending() {
    return suspension.get() != null;
  }

  String suspension() {
    return Objects.requireNonNullElse(suspension.get(), "another rank's request");
  }

  boolean isStopped() {
    return stopped;
  }

  boolean takeCheckpointRequest() {
    return checkpointWanted.getAndSet(false);
  }

  void wantCheckpoint(boolean wanted) {
    checkpointWanted.set(wanted);
  }

  boolean wantsCheckpoint() {
    return checkpointWanted.get();
  }

  void confirmNoFailure() {
    replicas.confirmNoFailure();
  }

  void noticeStart() {
    replicas.hardware().notices().forEach(this::notice);
    // A checkpoint has replaced the initial weights.
    replicas.loadNotice().filter(unused -> steps == 0).ifPresent(this::notice);
  }

  void setSteps(long steps) {
    this.steps = steps;
  }

  void notice(String message) {
    notice(Notice.info(message));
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
