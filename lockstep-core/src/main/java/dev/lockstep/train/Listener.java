package dev.lockstep.train;

import dev.lockstep.internal.Notice;

/**
 * Watches a run. It is called once per process, between steps, while the replicas wait; tensors
 * that it makes are freed afterwards. An exception ends the run.
 */
public interface Listener {
  /** Also each time that the ranks have regrouped under {@code --min-procs}, as for a resume. */
  default void onStart(Training training) {}

  /**
   * The report has {@code loss}, {@code gradient_norm} (before clipping) and {@code learning_rate}.
   */
  default void afterStep(Training training, Report step) {}

  /** Every {@code logEvery} steps, with the loss and the time of those steps. */
  default void onLog(Training training, Report period) {}

  default void afterValidation(Training training, Report validation) {}

  default void afterEpoch(Training training, Report epoch) {}

  /** News for the user, such as the checkpoint that was resumed. SLF4J has it at {@code info}. */
  default void onNotice(Training training, String message) {}

  /**
   * Something to look into, such as a slow rank. SLF4J has it at {@code warn}. By default it goes
   * on to {@link #onNotice}, after "warning: ".
   */
  default void onWarning(Training training, String message) {
    onNotice(training, Notice.warning(message).line());
  }

  /**
   * What a checkpoint should hold for this listener. A checkpoint has rank 0's; ranks that regroup
   * are all asked.
   */
  default byte[] saveState() {
    return new byte[0];
  }

  /**
   * On every rank of a resumed run, before {@link #onStart}: what the listener at this place in the
   * trainer's list saved, if anything.
   */
  default void restoreState(byte[] state) {}

  /** Once the model has its final weights. Not called if the run fails or is suspended. */
  default void onEnd(Training training, History history) {}
}
