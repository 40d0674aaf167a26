package dev.lockstep.nn.internal;

import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;

/**
 * The modes of all modules in a model. The user chooses them. To evaluate or predict, Lockstep only
 * suspends training, so that it can go back to that choice.
 */
public final class Modes {
  /** That of one module. */
  enum Mode {
    TRAINING,
    /** By the user's choice. */
    EVALUATION,
    /** In evaluation mode until training goes on. */
    SUSPENDED
  }

  private final Map<String, ? extends ModuleState> modules;

  public Modes(ModuleState model) {
    modules = model.modules();
  }

  /** Of one module, without those within it. */
  public static void setTraining(ModuleState module, boolean training) {
    module.mode = training ? Mode.TRAINING : Mode.EVALUATION;
  }

  public static boolean isTraining(ModuleState module) {
    return module.mode == Mode.TRAINING;
  }

  /** The dotted names of the modules that the user has put in evaluation mode. */
  public Set<String> inEvaluation() {
    Set<String> names = new TreeSet<>();
    for (var named : modules.entrySet()) {
      if (named.getValue().mode == Mode.EVALUATION) {
        names.add(named.getKey());
      }
    }
    return names;
  }

  /** Whether the user has left no module in training mode. */
  public boolean areAllInEvaluation() {
    return modules.values().stream().allMatch(module -> module.mode == Mode.EVALUATION);
  }

  /** Puts every module in training mode but those named. */
  public void trainExcept(Set<String> names) {
    modules.forEach((name, module) -> setTraining(module, !names.contains(name)));
  }

  public void suspendTraining() {
    replace(Mode.TRAINING, Mode.SUSPENDED);
  }

  public void resumeTraining() {
    replace(Mode.SUSPENDED, Mode.TRAINING);
  }

  /** Runs {@code work} in evaluation mode, and then gives every module the mode that it had. */
  public <T> T evaluating(Supplier<T> work) {
    IdentityHashMap<ModuleState, Mode> before = new IdentityHashMap<>();
    modules.values().forEach(module -> before.put(module, module.mode));
    suspendTraining();
    try {
      return work.get();
    } finally {
      before.forEach((module, mode) -> module.mode = mode);
    }
  }

  /** Gives each module the mode of its namesake. */
  public void copyFrom(Modes source) {
    for (var named : modules.entrySet()) {
      ModuleState namesake = source.modules.get(named.getKey());
      if (namesake != null) {
        named.getValue().mode = namesake.mode;
      }
    }
  }

  private void replace(Mode old, Mode next) {
    for (ModuleState module : modules.values()) {
      if (module.mode == old) {
        module.mode = next;
      }
    }
  }
}
