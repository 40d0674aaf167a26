package dev.lockstep.model.internal.networks;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Sequential;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/** The architecture of a module that a user's code builds for fitted columns and labels. */
public record CustomArchitecture(BiFunction<Features, List<Label>, ? extends Module> code)
    implements Architecture {
  /** What a {@code model.json} has as the architecture of such a module. */
  public static ObjectNode describe(Module module) {
    return Json.object().put("type", ModelSpec.CUSTOM).put("class", module.getClass().getName());
  }

  /** A {@link Sequential} gets numeric inputs side by side, as one of a job does. */
  @Override
  public Supplier<Module> factory(Features features, List<Label> labels) {
    boolean joinable =
        features.inputs().size() > 1
            && features.columns().stream().noneMatch(column -> column.type() == DType.INT32);
    return () -> {
      Module module = code.apply(features, labels);
      return joinable && module instanceof Sequential plain
          ? new LayerList.Network(features.inputs(), plain.layers())
          : module;
    };
  }

  /** Runs two rows through the module, to see that it takes the inputs and fits the labels. */
  @Override
  public ModelSpec fit(Features features, List<Label> labels) {
    Supplier<Module> factory = factory(features, labels);
    try (Scope scope = Scope.open();
        Module probe = factory.get()) {
      Tensors outputs = tryOut(probe, features.blank(2));
      if (outputs.asMap().size() > 1 && labels.size() > 1) {
        labels.forEach(label -> requireFit(outputs.get(label.name()), List.of(label), false));
        return new ModelSpec(this, features, labels, Target.outputs(labels), factory);
      }
      Require.that(
          outputs.asMap().size() == 1,
          "the model must have one output for one label, but has " + outputs.asMap().keySet());
      return new ModelSpec(
          this,
          features,
          labels,
          requireFit(outputs.only(), labels, true),
          Heads.over(factory, labels));
    }
  }

  private static Tensors tryOut(Module probe, Tensors inputs) {
    probe.setTraining(false);
    try {
      return Autograd.withoutGradients(() -> probe.forward(inputs));
    } catch (LockstepException e) {
      throw new BadInputException(
          "the model does not fit the inputs " + inputs + ": " + e.getMessage(), e);
    }
  }

  private static int requireFit(Tensor output, List<Label> labels, boolean whole) {
    Require.that(
        output.dim() >= 1 && output.dim() <= 2 && output.size(0) == 2,
        "the model returns " + output + " for two rows, not [rows] or [rows, outputs]");
    int outputs = (int) output.numel() / 2;
    Architecture.misfit(outputs, labels, whole)
        .ifPresent(
            problem -> {
              throw new BadInputException("the model " + problem);
            });
    return outputs;
  }
}
