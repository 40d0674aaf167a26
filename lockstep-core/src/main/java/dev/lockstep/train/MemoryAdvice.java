package dev.lockstep.train;

import dev.lockstep.LockstepException;
import dev.lockstep.data.Batch;
import dev.lockstep.internal.Share;
import dev.lockstep.internal.Spelling;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import java.util.List;
import java.util.function.Function;

/** Turns a GPU's running out of memory into what to set. */
final class MemoryAdvice {
  private MemoryAdvice() {}

  /** Finds the accumulation that fits by trying. {@code batch} is this worker's slice. */
  static LockstepException forStep(
      ReplicaSettings settings,
      Module model,
      Batch batch,
      Function<Batch, Loss> loss,
      RuntimeException cause) {
    String failure =
        "the GPU is out of memory with batch_size "
            + settings.batchSize()
            + " and accumulation "
            + settings.accumulation()
            + ", where this worker has "
            + Spelling.count(batch.rows(), "row")
            + ". ";
    if (ReplicaModels.isSynchronised(model)) {
      return new LockstepException(
          failure
              + "A synchronised batch norm allows no accumulation, so lower batch_size, or use more GPUs.",
          cause);
    }
    for (int parts = settings.accumulation(); parts < batch.rows(); ) {
      parts = Math.min(2 * parts, batch.rows());
      if (fits(settings, model, batch, loss, parts)) {
        return new LockstepException(
            failure
                + "With train.accumulation: "
                + parts
                + ", which gives the same update, its forward and backward passes fit.",
            cause);
      }
    }
    return new LockstepException(
        failure + "Not even one row at a time fits: use a smaller model, or bf16.", cause);
  }

  static LockstepException forEvaluation(RuntimeException cause) {
    return new LockstepException(
        "the GPU is out of memory. Lower train.validation_batch_size.", cause);
  }

  static LockstepException forModel(RuntimeException cause) {
    return new LockstepException(
        "the GPU is out of memory before the first batch: the weights, their gradients and the optimizer's state do not fit. Use a smaller model, or parameter servers for large tables.",
        cause);
  }

  /** Two micro-batches, since the second runs beside the gradients of the first. */
  private static boolean fits(
      ReplicaSettings settings, Module model, Batch batch, Function<Batch, Loss> loss, int parts) {
    List<Tensor> leaves =
        ReplicaModels.distinctParameters(model).stream()
            .filter(each -> !each.isFrozen())
            .map(Parameter::tensor)
            .toList();
    try (Scope all = Scope.open()) {
      Batch part =
          batch.map(whole -> whole.narrow(0, 0, Share.of(batch.rows(), 0, parts).length()));
      for (int turn = 0; turn < 2; turn++) {
        try (Scope one = Scope.open()) {
          Autograd.gradients(settings.hardware().forward(() -> loss.apply(part)).value(), leaves)
              .forEach(gradient -> gradient.ifPresent(one::escape));
        }
      }
      return true;
    } catch (LockstepException e) {
      if (Gpus.isOutOfMemory(e)) {
        return false;
      }
      throw e;
    }
  }
}
