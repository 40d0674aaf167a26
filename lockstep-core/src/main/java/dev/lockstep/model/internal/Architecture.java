package dev.lockstep.model.internal;

import dev.lockstep.internal.Setting;
import dev.lockstep.nn.Module;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Supplier;

/** A job's {@code model} section, checked but not yet fitted to any columns. */
public interface Architecture {
  /** How many outputs the section itself fixes for these columns; empty if it follows the label. */
  OptionalInt outputs(Features features);

  /** Builds the module, as often as it is called. It takes the inputs that the features name. */
  Supplier<Module> factory(Features features, Label label);

  static Architecture read(Setting model) {
    model.type().choice(List.of("sequential"));
    return new LayerList(model.option("layers"));
  }
}
