package dev.lockstep.nn.internal;

import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import java.util.Map;

/**
 * What a module keeps out of the API: its mode, which {@link Modes} reads and sets, and its nodes.
 */
public abstract class ModuleState {
  protected static final String ONLY_OUTPUT = "output";

  Modes.Mode mode = Modes.Mode.TRAINING;

  protected ModuleState() {}

  public abstract Map<String, ? extends ModuleState> modules();

  public abstract Map<String, ? extends ParameterState> parameters();

  public abstract Map<String, ? extends BufferState> buffers();

  /** Adds what {@code forward} computes to the input's graph. Only built-in modules can. */
  public static Value applied(ModuleState module, Value input) {
    return module.describe(input);
  }

  /** As for one input, but as in training if the module is in that mode. */
  public static Map<String, Value> applied(ModuleState module, Map<String, Value> inputs) {
    return module.describeNamed(inputs);
  }

  protected Value describe(Value input) {
    throw new Undescribed("the module " + getClass().getName() + " does not describe itself");
  }

  protected Map<String, Value> describeNamed(Map<String, Value> inputs) {
    Undescribed.unless(
        inputs.size() == 1, "the module " + getClass().getName() + " does not describe itself");
    return Map.of(ONLY_OUTPUT, describe(inputs.values().iterator().next()));
  }
}
