package dev.lockstep.model.internal.networks;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Sequential;
import dev.lockstep.tensor.Scope;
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
    boolean joinable = features.inputs().size() > 1 && features.dense().equals(features.columns());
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
      OutputCheck check = new OutputCheck(problem -> new BadInputException("the model " + problem));
      Tensors outputs = check.tryOut(probe, features, all -> all);
      if (outputs.asMap().size() > 1 && labels.size() > 1) {
        for (Label label : labels) {
          check.requireFit(check.width(outputs.get(label.name())), List.of(label), false);
        }
        return new ModelSpec(this, features, labels, Target.outputs(labels), factory);
      }
      Require.that(
          outputs.asMap().size() == 1,
          "the model must have one output for one label, but has " + outputs.asMap().keySet());
      int width = check.width(outputs.only());
      check.requireFit(width, labels, true);
      return new ModelSpec(this, features, labels, width, Heads.over(factory, labels));
    }
  }

  @Override
  public boolean isUserCode() {
    return true;
  }
}
