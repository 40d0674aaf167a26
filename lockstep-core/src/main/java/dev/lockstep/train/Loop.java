package dev.lockstep.train;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.membership.GroupChange;
import dev.lockstep.strategy.internal.reduce.Votes;
import dev.lockstep.strategy.internal.step.StepResult;
import dev.lockstep.train.internal.Evaluated;
import dev.lockstep.train.internal.Stepper;
import dev.lockstep.train.internal.checkpoint.Checkpointer;
import dev.lockstep.train.internal.checkpoint.RunControl;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The trainer's loop, for every layout and source. Replica 0 of each rank runs it, under the
 * watchdog. A vote to stop or suspend counts once all ranks know of it.
 */
final class Loop {
  /** How often rank 0 asks whether ranks are to join or leave. */
  private static final long ASKING_NANOS = Duration.ofMillis(100).toNanos();

  private final LoopSettings settings;
  private final ReplicaStepper replicas;
  private final Stepper stepper;
  private final BatchSource source;
  private final RunMonitor monitor;
  private final Checkpointer checkpointer;
  private final RunWeights weights;
  private final Training training;
  private final RunControl control;
  private final Group ranks;
  private final InterimModels models;
  private volatile @Nullable Thread thread;

  /** The votes that every rank knows of. */
  private int agreed;

  private boolean regroups;

  private long askedAt = System.nanoTime();

  Loop(
      ReplicaStepper replicas,
      Stepper stepper,
      Training training,
      RunMonitor monitor,
      RunWeights weights,
      Checkpointer checkpointer) {
    this.replicas = replicas;
    this.stepper = stepper;
    this.training = training;
    this.monitor = monitor;
    this.weights = weights;
    this.checkpointer = checkpointer;
    settings = training.settings;
    source = training.source;
    control = training.control;
    ranks = training.replicas.ranks();
    models = new InterimModels(source.models(), weights, control);
  }

  /** For every replica's thread. */
  void runOn(Replica replica) {
    if (replicas.leads(replica)) {
      thread = Thread.currentThread();
      if (!stepper.equals(replicas)) {
        replica.leadAs("the chief", control::steps);
      }
      run();
      replicas.dismissFollowers();
    } else {
      replicas.follow(replica);
    }
    replica.barrier();
  }

  /** Once it has ended: throws if that was for ranks to join or leave. */
  void throwIfRegrouping() {
    if (regroups) {
      throw new GroupChange();
    }
  }

  private void run() {
    between(monitor::start);
    models.start(ranks);
    if (source.savesAtStart() && control.steps() == 0) {
      between("a checkpoint", () -> checkpointer.saveNow(true));
    }
    agree();
    if (checkpointer.isBehind() && !isInEpoch()) {
      between(() -> checkpointer.afterEpoch(isStopped(), !hasEpochsLeft()));
    }
    // A run that was handed over may have been stopped before it could end its epoch.
    while (hasEpochsLeft() && (goesOn() || (isStopped() && isInEpoch()))) {
      epoch();
    }
    if (isSuspended() && (hasEpochsLeft() || isInEpoch())) {
      pause();
      return;
    }
    between("a checkpoint", checkpointer::finish);
    // No rank gives up its last weights before those are saved.
    agree();
    between(weights::bringHome);
    between(monitor::end);
  }

  private void pause() {
    if ((agreed & Votes.SUSPEND) == 0) {
      between("a checkpoint", checkpointer::beforeRegrouping);
      regroups = true;
    } else {
      between("a checkpoint", checkpointer::suspend);
      between("the model", models::write);
    }
  }

  private void epoch() {
    long start = monitor.epochStart();
    long end = start + source.stepsPerEpoch();
    validateIfDue();
    while (control.steps() < end && goesOn() && !source.isDrained()) {
      agreed |=
          stepper.advance(
              control.steps(), nextPause(end), ownVotes(), monitor::rateAfter, this::afterStep);
      validateIfDue();
      between(control.steps() < end && goesOn() ? checkpointer::saveIfDue : () -> {});
      if (goesOn() && models.isDue()) {
        between("the model", models::write);
      }
    }
    if (control.steps() > start) {
      validate();
      endEpoch();
    } else if (source.isDrained() && start > 0) {
      between(checkpointer::afterLateEnd);
    }
  }

  private boolean afterStep(StepResult result) {
    between(() -> monitor.afterStep(result));
    return goesOn() && !checkpointer.isDue();
  }

  private void endEpoch() {
    if (!isSuspended()) {
      between(monitor::afterEpoch);
      agree();
      between(() -> checkpointer.afterEpoch(isStopped(), !hasEpochsLeft()));
    }
  }

  /** Also for a run that was suspended before, or in the middle of, a validation. */
  private void validateIfDue() {
    if (settings.validatesAfter(control.steps())) {
      validate();
    }
  }

  private void validate() {
    if (!training.isValidated || monitor.validatedAt() == control.steps()) {
      return;
    }
    agree();
    if (!isSuspended()) {
      long start = System.nanoTime();
      weights.showAverage(true);
      stepper
          .validate(this::givesUp)
          .ifPresentOrElse(scores -> afterValidation(scores, start), () -> agreed |= Votes.SUSPEND);
      weights.showAverage(false);
    }
  }

  private void afterValidation(Evaluated scores, long start) {
    between("the validation", () -> monitor.addValidation(scores, start));
    between(() -> monitor.afterValidation(start));
  }

  /** Any replica may ask. */
  private boolean givesUp() {
    if (Thread.currentThread().equals(thread)) {
      poll();
    }
    return (!isStopped() && control.isSuspending()) || ranks.isRegrouping();
  }

  /** The next step after which something is known to be due. */
  private long nextPause(long end) {
    return Math.min(
        end, Math.min(nextOf(settings.validateEvery()), nextOf(checkpointer.everySteps())));
  }

  private long nextOf(long period) {
    return period == 0 ? Long.MAX_VALUE : (control.steps() / period + 1) * period;
  }

  private boolean hasEpochsLeft() {
    return monitor.epochsDone() < settings.epochs() && !source.isDrained();
  }

  private boolean isInEpoch() {
    return control.steps() > monitor.epochStart();
  }

  private boolean goesOn() {
    return !Votes.halt(agreed);
  }

  private boolean isStopped() {
    return (agreed & Votes.STOP) != 0;
  }

  /** A run that is to stop anyway is finished instead. */
  private boolean isSuspended() {
    return !goesOn() && !isStopped();
  }

  /** Those that a step must carry to other ranks. */
  private int ownVotes() {
    return ranks.size() == 1 ? 0 : control.votes(ranks.rank());
  }

  /** Shares the votes where no step is coming to carry them. */
  private void agree() {
    agreed |= control.gatherVotes(ranks);
  }

  /** Does work while the other replicas wait, and then looks for what has been asked meanwhile. */
  private void between(Runnable work) {
    between("a listener", work);
    stepper.news().forEach(news -> between("a listener", () -> training.notice(news)));
    poll();
    agreed |= ranks.size() == 1 ? control.votes(0) : 0;
  }

  private void between(String name, Runnable work) {
    training.replicas.first().betweenSteps(name, work);
  }

  private void poll() {
    checkpointer.poll();
    if (ranks.rank() == 0 && System.nanoTime() - askedAt >= ASKING_NANOS) {
      askedAt = System.nanoTime();
      if (ranks.recovery().wantsChange()) {
        control.regroup();
      }
    }
    if (settings.checkpoints() != null) {
      stepper.suspension().ifPresent(control::suspend);
    }
  }
}
