package dev.lockstep.model.internal.networks;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.TorchScript;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Supplier;

/** A {@code torchscript} model, whose {@code forward} takes the features' inputs in their order. */
public final class ScriptedArchitecture implements Architecture {
  public static final String TYPE = "torchscript";

  private final Setting setting;
  private final Path file;
  private final Map<Features, Integer> probed = new HashMap<>();

  ScriptedArchitecture(Setting setting, Path file) {
    this.setting = setting;
    this.file = file;
  }

  @Override
  public OptionalInt outputs(Features features) {
    return OptionalInt.of(probed.computeIfAbsent(features, this::probe));
  }

  private int probe(Features features) {
    try (Scope scope = Scope.open();
        TorchScript probe = setting.checked(() -> load(features))) {
      probe.setTraining(false);
      Tensors inputs = features.blank(2);
      Tensor output;
      try {
        output = Autograd.withoutGradients(() -> probe.forward(inputs)).only();
      } catch (LockstepException e) {
        throw setting.error(
            "names a module that does not fit the inputs " + inputs + ": " + e.getMessage());
      }
      if (output.dim() < 1 || output.dim() > 2 || output.size(0) != 2) {
        throw setting.error(
            "names a module that returns "
                + output
                + " for two rows, not [rows] or [rows, outputs]");
      }
      return (int) output.numel() / 2;
    }
  }

  @Override
  public Supplier<Module> factory(Features features, List<Label> labels) {
    Architecture.requireFit(setting, outputs(features).orElseThrow(), labels);
    return () -> load(features);
  }

  @Override
  public void saveCode(Module module, Path saved) {
    ((TorchScript) module).save(saved);
  }

  private TorchScript load(Features features) {
    return TorchScript.load(file, features.inputs());
  }
}
