package dev.lockstep.nn;

import dev.lockstep.tensor.Tensors;
import java.util.Optional;

/**
 * What a model gives for a batch whose labels it saw.
 *
 * @param loss present if the model computes its own
 */
public record Output(Tensors tensors, Optional<Loss> loss) {
  public static Output of(Tensors tensors) {
    return new Output(tensors, Optional.empty());
  }

  public static Output of(Tensors tensors, Loss loss) {
    return new Output(tensors, Optional.of(loss));
  }
}
