package dev.lockstep.model.internal.networks;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Function;

/**
 * Sees that a module takes the inputs and fits the labels.
 *
 * @param error puts a subject before a complaint such as "has 3 outputs"
 */
record OutputCheck(Function<String, BadInputException> error) {
  /** Runs two rows through the module, in the current scope. */
  <T> T tryOut(Module probe, Features features, Function<Tensors, T> ofOutputs) {
    Tensors inputs = features.blank(2);
    probe.setTraining(false);
    try {
      return ofOutputs.apply(Autograd.withoutGradients(() -> probe.forward(inputs)));
    } catch (LockstepException e) {
      BadInputException misfit =
          error.apply("does not fit the inputs " + inputs + ": " + e.getMessage());
      misfit.addSuppressed(e);
      throw misfit;
    }
  }

  /** How many outputs a row has in a tensor from {@link #tryOut}. */
  int width(Tensor output) {
    if (output.dim() < 1 || output.dim() > 2 || output.size(0) != 2) {
      throw error.apply("returns " + output + " for two rows, not [rows] or [rows, outputs]");
    }
    return (int) output.numel() / 2;
  }

  /**
   * {@code whole} is whether these are all the model's labels: one alone may have a logit for each
   * class, even if there are only two.
   */
  void requireFit(int outputs, List<Label> labels, boolean whole) {
    boolean oneForEachClass =
        whole && labels.size() == 1 && outputs > 0 && outputs == labels.get(0).classes().size();
    if (outputs == Target.outputs(labels) || oneForEachClass) {
      return;
    }
    StringJoiner needs = new StringJoiner(", and ");
    for (Label label : labels) {
      String name = Spelling.quote(label.name());
      needs.add(name + " needs " + label.outputs() + " (" + label.summary() + ")");
    }
    throw error.apply("has " + Spelling.count(outputs, "output") + ", but " + needs);
  }
}
