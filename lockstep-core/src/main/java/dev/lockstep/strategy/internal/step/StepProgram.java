package dev.lockstep.strategy.internal.step;

import dev.lockstep.nn.Loss;
import dev.lockstep.strategy.internal.reduce.Gradients;
import dev.lockstep.strategy.internal.reduce.StepHeader;
import java.util.List;
import java.util.function.Supplier;

/** One worker's forward and backward passes of a step. */
interface StepProgram extends AutoCloseable {
  /**
   * Tells the reducer of each loss, opens it with {@code own}, and returns the gradients. They live
   * until {@link #clear}.
   *
   * @param microBatches each computes a loss; a worker with no rows has none
   */
  List<Gradients> run(List<Supplier<Loss>> microBatches, StepHeader own);

  /** Frees the gradients. No replica may still be reading them. */
  void clear();

  @Override
  void close();
}
