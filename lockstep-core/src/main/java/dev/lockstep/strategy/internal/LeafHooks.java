package dev.lockstep.strategy.internal;

import dev.lockstep.nn.Parameter;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.GradientHook;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Hands over each dense parameter's gradient the moment that backward has it. */
final class LeafHooks implements AutoCloseable {
  private final List<Parameter> parameters;
  private final Summation.Early early;
  private final Map<Integer, GradientHook> hooks = new HashMap<>();
  private final BitSet taken = new BitSet();

  /** Null except during the step's last pass: the user's own code may differentiate too. */
  private @Nullable Gradients target;

  LeafHooks(List<Parameter> parameters, Summation.Early early) {
    this.parameters = parameters;
    this.early = early;
  }

  /** Runs the last backward pass of a step, which adds to {@code into}, one of {@code all}. */
  <T> T during(Supplier<T> pass, Gradients into, List<Gradients> all) {
    BitSet awaited = new BitSet();
    for (int index = 0; index < parameters.size(); index++) {
      Parameter parameter = parameters.get(index);
      if (!parameter.isFrozen() && !parameter.isSparse()) {
        awaited.set(index);
        hooks
            .computeIfAbsent(index, own -> new GradientHook(gradient -> take(own, gradient)))
            .attach(parameter.tensor());
      }
    }
    taken.clear();
    early.begin(all, awaited);
    target = into;
    try {
      return pass.get();
    } finally {
      target = null;
    }
  }

  /** Whether the last pass has added this parameter's gradient already. */
  boolean took(int index) {
    return taken.get(index);
  }

  @Override
  public void close() {
    hooks.forEach(
        (index, hook) -> {
          hook.detach(parameters.get(index).tensor());
          hook.close();
        });
    hooks.clear();
  }

  private void take(int index, Tensor gradient) {
    if (target != null) {
      target.addDense(index, gradient);
      taken.set(index);
      early.deliver(index);
    }
  }
}
