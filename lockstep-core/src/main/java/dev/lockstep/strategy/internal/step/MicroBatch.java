package dev.lockstep.strategy.internal.step;

import dev.lockstep.data.Batch;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.internal.Planner;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Some of a worker's rows, whose random numbers have been seeded, and how their loss is had.
 *
 * @param loss runs the model's own code
 * @param terms null if that is the only way
 */
public record MicroBatch(Batch rows, Supplier<Loss> loss, Planner.@Nullable Terms terms) {
  /** For a loss that the user's own loop has computed. */
  public static MicroBatch of(Loss loss) {
    return new MicroBatch(Batch.empty(), () -> loss, null);
  }
}
