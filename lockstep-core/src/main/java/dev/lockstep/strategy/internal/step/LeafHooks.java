package dev.lockstep.strategy.internal.step;

import dev.lockstep.nn.Parameter;
import dev.lockstep.strategy.internal.reduce.Gradients;
import dev.lockstep.strategy.internal.reduce.Reducer;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.GradientHook;
import dev.lockstep.tensor.internal.Handles;
import dev.lockstep.tensor.internal.ops.ManualGradients;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Hands over each dense parameter's gradient, or its factors, the moment that backward has them.
 */
final class LeafHooks implements AutoCloseable {
  /** A product whose weight is the parameter of this index. */
  record Factored(int index, ManualGradients.Product product) {
    void addTo(Gradients into, Tensor outputGradient) {
      into.addFactors(index, outputGradient, product.input().detach().transpose(0, 1));
    }
  }

  private final List<Parameter> parameters;
  private final Reducer.Overlap overlap;
  private final Map<Integer, GradientHook<Tensor>> leafHooks = new HashMap<>();
  private final List<GradientHook<Tensor>> productHooks = new ArrayList<>();

  /** For each parameter, how many parts of its gradient are still to come. */
  private final int[] missing;

  private List<Factored> products = List.of();

  /** Null except during the step's last pass: the user's own code may differentiate too. */
  private @Nullable Gradients target;

  LeafHooks(List<Parameter> parameters, Reducer.Overlap overlap) {
    this.parameters = parameters;
    this.overlap = overlap;
    missing = new int[parameters.size()];
  }

  /**
   * Runs the last backward pass of a step, and adds all its dense gradients and factors to {@code
   * into}, which is one of {@code all}.
   */
  <T> T during(Supplier<T> pass, List<Factored> factored, Gradients into, List<Gradients> all) {
    products = factored;
    Arrays.fill(missing, 0);
    for (int place = 0; place < factored.size(); place++) {
      int own = place;
      if (place == productHooks.size()) {
        productHooks.add(new GradientHook<>(gradient -> takeFactors(own, gradient)));
      }
      productHooks.get(place).attach(factored.get(place).product().output());
      missing[factored.get(place).index()]++;
    }
    BitSet awaited = new BitSet();
    for (int index = 0; index < parameters.size(); index++) {
      Parameter parameter = parameters.get(index);
      // The weight of a product is awaited itself only if something else may use it too.
      if (!parameter.isFrozen()
          && !parameter.isSparse()
          && (missing[index] == 0 || Handles.isHeldElsewhere(parameter.tensor()))) {
        missing[index]++;
        leafHooks
            .computeIfAbsent(index, own -> new GradientHook<>(gradient -> takeDense(own, gradient)))
            .attach(parameter.tensor());
      }
      awaited.set(index, missing[index] > 0);
    }
    overlap.begin(all, awaited);
    target = into;
    try {
      return pass.get();
    } finally {
      target = null;
    }
  }

  @Override
  public void close() {
    leafHooks.forEach((index, hook) -> hook.detach(parameters.get(index).tensor()));
    Stream.concat(leafHooks.values().stream(), productHooks.stream()).forEach(GradientHook::close);
    leafHooks.clear();
    productHooks.clear();
  }

  private void takeDense(int index, Tensor gradient) {
    if (target != null) {
      target.addDense(index, gradient);
      arrived(index);
    }
  }

  private void takeFactors(int place, Tensor gradient) {
    if (target != null) {
      products.get(place).addTo(target, gradient);
      arrived(products.get(place).index());
    }
  }

  private void arrived(int index) {
    if (--missing[index] == 0) {
      overlap.ready(index);
    }
  }
}
