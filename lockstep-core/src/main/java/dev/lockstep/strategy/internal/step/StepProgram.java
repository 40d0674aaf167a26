package dev.lockstep.strategy.internal.step;

import dev.lockstep.nn.Loss;
import dev.lockstep.strategy.internal.reduce.Gradients;
import java.util.List;

/** How one worker computes a micro-batch's loss and gradients. */
interface StepProgram extends AutoCloseable {
  /** Which of a step's backward passes one is. */
  enum Turn {
    /** Another follows for the same micro-batch. */
    AGAIN,
    /** Another micro-batch follows. */
    NEXT,
    /** The last of several. */
    LAST,
    ONLY;

    boolean endsStep() {
      return this == LAST || this == ONLY;
    }
  }

  /** A micro-batch that has run forward. It lives in the current scope. */
  interface Pass extends AutoCloseable {
    Loss loss();

    /**
     * Adds the gradient of the sum of the loss's terms, each over its divisor, to {@code into}.
     *
     * @param divisors 0 leaves a term out
     * @param all the step's gradients so far, of which {@code into} is one
     */
    void backward(double[] divisors, Turn turn, Gradients into, List<Gradients> all);

    @Override
    default void close() {}
  }

  /** {@code alone} is whether the step has no other micro-batch. */
  Pass forward(MicroBatch micro, boolean alone);

  @Override
  void close();
}
