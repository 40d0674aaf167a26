package dev.lockstep.nn.internal;

import java.util.Map;

/** What a module keeps out of the API: its mode, which {@link Modes} reads and sets. */
public abstract class ModuleState {
  Modes.Mode mode = Modes.Mode.TRAINING;

  protected ModuleState() {}

  public abstract Map<String, ? extends ModuleState> modules();

  public abstract Map<String, ? extends ParameterState> parameters();

  public abstract Map<String, ? extends BufferState> buffers();
}
