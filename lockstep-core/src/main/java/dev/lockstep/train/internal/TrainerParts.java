package dev.lockstep.train.internal;

import dev.lockstep.cluster.Layout;
import dev.lockstep.data.Dataset;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A trainer with its data, taken apart for processes that each do one part of the work.
 *
 * @param <F> the result of training
 */
public interface TrainerParts<F> {
  /** What a trainer keeps out of the API. */
  abstract class Whole<F> {
    private final BiFunction<Dataset, @Nullable Dataset, TrainerParts<F>> parts;

    protected Whole(BiFunction<Dataset, @Nullable Dataset, TrainerParts<F>> parts) {
      this.parts = parts;
    }
  }

  /** What one more validation means. */
  record Standing(boolean isBest, boolean stops) {}

  static <F> TrainerParts<F> of(Whole<F> trainer, Dataset train, @Nullable Dataset validation) {
    return trainer.parts.apply(train, validation);
  }

  /** What all processes must have in common. */
  Map<String, String> facts();

  /** With {@code wholeBatches} each replica takes whole steps, and by default there is one. */
  Layout layout(int cores, int ranks, boolean wholeBatches);

  /** Infinite for no clipping. */
  double clipNorm();

  /**
   * Runs the chief's loop. The model's tables are remote, and can be read while the servers live.
   */
  F lead(ServerStepper servers, Layout layout);

  /** Call it on the thread that will use it, in a scope that outlives it. */
  Worker worker();

  /** A validation, from all that {@link Worker#evaluate} gave for it. */
  Evaluated merge(List<byte[]> parts);

  /**
   * Takes validations in turn, by early stopping's rule. With none, it goes by {@code val_loss},
   * and never stops.
   */
  Function<Map<String, Double>, Standing> earlyStopping();

  boolean stopsEarly();
}
