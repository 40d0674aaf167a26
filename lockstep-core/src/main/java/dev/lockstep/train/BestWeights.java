package dev.lockstep.train;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import dev.lockstep.train.internal.ServerStepper;
import dev.lockstep.train.internal.TrainerParts;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Early stopping at work: copies the weights at each new best, and puts them back at the end.
 * Servers copy their own tables.
 */
final class BestWeights implements AutoCloseable {
  final Patience patience;
  private final Module model;
  private final RunWeights trained;
  private Tensors copy = Tensors.none();

  BestWeights(Patience patience, RunWeights trained) {
    this.patience = patience;
    this.trained = trained;
    model = trained.module();
  }

  /** True when the patience has run out. */
  boolean observe(Report validation) {
    TrainerParts.Standing standing = patience.observe(validation);
    if (standing.isBest()) {
      trained.bringHome();
      trained.remote().ifPresent(ServerStepper::keepTables);
      copyWeights();
    }
    return standing.stops();
  }

  /** The copy, once there is a best. */
  Optional<Tensors> weights() {
    return patience.best() == null ? Optional.empty() : Optional.of(copy);
  }

  /** Makes room for the {@link #weights}, which the caller fills. */
  void resume(JsonNode json) {
    patience.resume(json);
    if (patience.best() != null) {
      copyWeights();
    }
  }

  /** Returns the validation whose weights the model now has, unless none had a defined value. */
  @Nullable Report restore() {
    if (patience.best() != null) {
      model.loadState(copy);
      trained.remote().ifPresent(ServerStepper::restoreTables);
    }
    return patience.best();
  }

  @Override
  public void close() {
    copy.asMap().values().forEach(Tensor::close);
  }

  private void copyWeights() {
    Tensors state = model.state();
    if (copy.asMap().isEmpty()) {
      copy =
          state.map(
              tensor -> (Gpus.holds(tensor) ? DeviceTensors.toHost(tensor) : tensor.copy()).keep());
    } else {
      copy.asMap().forEach((name, tensor) -> tensor.copyFrom(state.get(name)));
    }
  }
}
