package dev.lockstep.train;

import dev.lockstep.data.Batch;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;

/**
 * Your own way from a batch to its loss. Each replica calls it with its own model, for each
 * micro-batch that has rows. Validation calls it too, without gradients, for {@code val_loss}.
 */
@FunctionalInterface
public interface TrainingStep {
  Loss loss(Module model, Batch batch);
}
