package dev.lockstep.nn.internal;

import dev.lockstep.internal.Hidden;
import dev.lockstep.nn.Module;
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
  public enum Mode {
    TRAINING,
    /** By the user's choice. */
    EVALUATION,
    /** In evaluation mode until training goes on. */
    SUSPENDED
  }

  /** What {@link Module} installs when its class is loaded. Neither method looks at children. */
  public interface Access {
    Mode get(Module module);

    void set(Module module, Mode mode);
  }

  public static final Hidden<Access> ACCESS = new Hidden<>(Module.class);

  private final Access access = ACCESS.get();
  private final Map<String, Module> modules;

  public Modes(Module model) {
    modules = model.modules();
  }

  /** The dotted names of the modules that the user has put in evaluation mode. */
  public Set<String> inEvaluation() {
    Set<String> names = new TreeSet<>();
    modules.forEach(
        (name, module) -> {
          if (access.get(module) == Mode.EVALUATION) {
            names.add(name);
          }
        });
    return names;
  }

  /** Whether the user has left no module in training mode. */
  public boolean areAllInEvaluation() {
    return modules.values().stream().allMatch(module -> access.get(module) == Mode.EVALUATION);
  }

  /** Puts every module in training mode but those named. */
  public void trainExcept(Set<String> names) {
    modules.forEach(
        (name, module) ->
            access.set(module, names.contains(name) ? Mode.EVALUATION : Mode.TRAINING));
  }

  public void suspendTraining() {
    replace(Mode.TRAINING, Mode.SUSPENDED);
  }

  public void resumeTraining() {
    replace(Mode.SUSPENDED, Mode.TRAINING);
  }

  /** Runs {@code work} in evaluation mode, and then gives every module the mode that it had. */
  public <T> T evaluating(Supplier<T> work) {
    IdentityHashMap<Module, Mode> before = new IdentityHashMap<>();
    modules.values().forEach(module -> before.put(module, access.get(module)));
    suspendTraining();
    try {
      return work.get();
    } finally {
      before.forEach(access::set);
    }
  }

  /** Gives each module the mode of its namesake. */
  public void copyFrom(Modes source) {
    modules.forEach(
        (name, module) ->
            access.set(module, access.get(source.modules.getOrDefault(name, module))));
  }

  private void replace(Mode old, Mode next) {
    for (Module module : modules.values()) {
      if (access.get(module) == old) {
        access.set(module, next);
      }
    }
  }
}
