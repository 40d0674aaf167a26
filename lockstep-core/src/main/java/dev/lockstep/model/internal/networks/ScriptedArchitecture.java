package dev.lockstep.model.internal.networks;

import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.TorchScript;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.function.Supplier;

/** A {@code torchscript} model, whose {@code forward} takes the features' inputs in their order. */
public final class ScriptedArchitecture implements Architecture {
  public static final String TYPE = "torchscript";

  private final Setting setting;
  private final Path file;
  private final Map<Features, Integer> probed = new HashMap<>();

  ScriptedArchitecture(Setting model, Function<Setting, Path> files) {
    setting = model.option("path");
    file = files.apply(setting);
  }

  @Override
  public OptionalInt outputs(Features features) {
    return OptionalInt.of(probed.computeIfAbsent(features, this::probe));
  }

  private int probe(Features features) {
    try (Scope scope = Scope.open();
        TorchScript probe = setting.checked(() -> load(features))) {
      OutputCheck check =
          new OutputCheck(problem -> setting.error("names a module that " + problem));
      return check.width(check.tryOut(probe, features, Tensors::only));
    }
  }

  @Override
  public Supplier<Module> factory(Features features, List<Label> labels) {
    new OutputCheck(setting::error).requireFit(outputs(features).orElseThrow(), labels, true);
    return () -> load(features);
  }

  @Override
  public boolean isUserCode() {
    return true;
  }

  @Override
  public void saveCode(Module module, Path saved) {
    ((TorchScript) module).save(saved);
  }

  private TorchScript load(Features features) {
    return TorchScript.load(file, features.inputs());
  }
}
