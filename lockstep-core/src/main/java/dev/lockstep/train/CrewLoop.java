package dev.lockstep.train;

import dev.lockstep.strategy.internal.Step;
import dev.lockstep.tensor.Scope;
import dev.lockstep.train.internal.Crew;

/** The trainer's loop where other processes take the steps, and servers hold the weights. */
record CrewLoop(
    Crew crew,
    LoopSettings settings,
    Training training,
    Supervisor supervisor,
    Checkpointer checkpointer,
    Loop.Data data) {
  void run() {
    supervisor.start();
    while (supervisor.epochsDone() < settings.epochs() && goesOn()) {
      epoch(supervisor.epochsDone());
    }
    if (isSuspended() && supervisor.epochsDone() < settings.epochs()) {
      supervisor.suspend(checkpointer.suspend());
    } else {
      crew.fetch();
      supervisor.end();
    }
  }

  private void epoch(int epoch) {
    long first = epoch * training.stepsPerEpoch();
    long end = first + training.stepsPerEpoch();
    validateIfDue();
    while (training.steps() < end && goesOn()) {
      long pause =
          Math.min(end, Math.min(next(settings.validateEvery()), next(checkpointer.everySteps())));
      crew.train(training.steps(), pause, supervisor::rateAfter, this::afterStep);
      validateIfDue();
      if (training.steps() < end) {
        inScope(checkpointer::saveIfDue);
      }
    }
    if (training.steps() > first) {
      validate();
      if (!isSuspended()) {
        inScope(supervisor::afterEpoch);
        inScope(
            () -> checkpointer.afterEpoch(training.isStopped(), epoch + 1 == settings.epochs()));
      }
    }
  }

  private boolean afterStep(Step.Result result) {
    inScope(() -> supervisor.afterStep(result));
    return goesOn() && !checkpointer.isDue();
  }

  private void validateIfDue() {
    if (settings.validatesAfter(training.steps())) {
      validate();
    }
  }

  private void validate() {
    if (data.validation() != null
        && supervisor.validatedAt() != training.steps()
        && !isSuspended()) {
      long start = System.nanoTime();
      crew.validate(() -> !goesOn() && isSuspended())
          .ifPresent(
              parts ->
                  inScope(
                      () ->
                          supervisor.afterValidation(
                              Evaluation.merged(
                                  settings.objective(),
                                  parts,
                                  training.steps(),
                                  data.validationPlan(),
                                  start))));
    }
  }

  private long next(long period) {
    return period == 0 ? Long.MAX_VALUE : (training.steps() / period + 1) * period;
  }

  private boolean goesOn() {
    checkpointer.poll();
    crew.news().forEach(training::notice);
    crew.suspension().filter(reason -> settings.checkpoints() != null).ifPresent(training::suspend);
    return !training.isStopped() && !training.isSuspending();
  }

  /** A run that is to stop anyway is finished instead. */
  private boolean isSuspended() {
    return training.isSuspending() && !training.isStopped();
  }

  private static void inScope(Runnable work) {
    try (Scope scope = Scope.open()) {
      work.run();
    }
  }
}
