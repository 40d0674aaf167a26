package dev.lockstep.strategy.internal.step;

import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.strategy.internal.reduce.Gradients;
import dev.lockstep.strategy.internal.reduce.Reducer;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.ManualGradients;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs a model's own code forward, and autograd backward. */
final class EagerProgram implements StepProgram {
  private final SharedWeights shared;
  private final Reducer reducer;
  private final List<Parameter> parameters;
  private final @Nullable LeafHooks hooks;

  EagerProgram(SharedWeights shared, Module model, Reducer reducer) {
    this.shared = shared;
    this.reducer = reducer;
    parameters = ReplicaModels.distinctParameters(model);
    Reducer.Overlap overlap = reducer.overlap();
    hooks = overlap == null ? null : new LeafHooks(parameters, overlap);
  }

  @Override
  public Pass forward(MicroBatch micro, boolean alone) {
    // Factors would keep every micro-batch's activations alive.
    ManualGradients manual = ManualGradients.open(alone);
    boolean recorded = false;
    try {
      Pass pass = new Recorded(micro.loss().get(), manual);
      recorded = true;
      return pass;
    } finally {
      if (!recorded) {
        manual.close();
      }
    }
  }

  @Override
  public void close() {
    if (hooks != null) {
      hooks.close();
    }
  }

  private final class Recorded implements Pass {
    private final Loss loss;
    private final ManualGradients manual;
    private final List<ManualGradients.Product> products;

    Recorded(Loss loss, ManualGradients manual) {
      this.loss = loss;
      this.manual = manual;
      products = manual.takeProducts();
    }

    @Override
    public Loss loss() {
      return loss;
    }

    @Override
    public void backward(double[] divisors, Turn turn, Gradients into, List<Gradients> all) {
      int[] terms = IntStream.range(0, divisors.length).filter(i -> divisors[i] > 0).toArray();
      boolean single = terms.length == 1;
      Tensor objective =
          Arrays.stream(terms)
              .mapToObj(
                  i ->
                      single
                          ? loss.terms().get(i).sum()
                          : loss.terms().get(i).sum().div(divisors[i]))
              .reduce(Tensor::add)
              .orElseThrow();
      // A twin left on the record would make a leaf's gradient come in parts that no hook sees
      // whole.
      LeafHooks early = turn.endsStep() && manual.twins().isEmpty() ? hooks : null;
      differentiate(
          objective,
          single ? 1 / divisors[terms[0]] : 1,
          turn == Turn.AGAIN ? Autograd.Graph.RETAIN : Autograd.Graph.FREE,
          products,
          into,
          all,
          early);
    }

    @Override
    public void close() {
      manual.close();
    }
  }

  private void differentiate(
      Tensor objective,
      double factor,
      Autograd.Graph graph,
      List<ManualGradients.Product> products,
      Gradients into,
      List<Gradients> all,
      @Nullable LeafHooks early) {
    int[] indices = new int[parameters.size()];
    List<Tensor> leaves = new ArrayList<>();
    for (int index = 0; index < parameters.size(); index++) {
      if (!parameters.get(index).isFrozen()) {
        shared.requireTrainable(index);
        indices[leaves.size()] = index;
        leaves.add(parameters.get(index).tensor());
      }
    }
    int count = leaves.size();
    List<LeafHooks.Factored> factored = new ArrayList<>();
    for (ManualGradients.Product product : products) {
      int leaf = leaves.indexOf(product.weight());
      if (leaf >= 0) {
        factored.add(new LeafHooks.Factored(indices[leaf], product));
        leaves.add(product.output());
      }
    }
    Supplier<List<Optional<Tensor>>> pass =
        () -> Autograd.gradients(objective, seed(objective, factor), leaves, graph);
    List<Optional<Tensor>> found =
        early == null ? pass.get() : early.during(pass, factored, into, all);
    for (int i = 0; i < factored.size() && early == null; i++) {
      LeafHooks.Factored each = factored.get(i);
      found.get(count + i).ifPresent(gradient -> each.addTo(into, gradient));
    }
    for (int i = 0; i < count; i++) {
      int index = indices[i];
      if (parameters.get(index).isSparse()) {
        found.get(i).ifPresent(gradient -> into.addRows(index, gradient));
      } else if (early == null) {
        found.get(i).ifPresent(gradient -> into.addDense(index, gradient));
      }
    }
  }

  private Tensor seed(Tensor objective, double factor) {
    Tensor seed = Tensor.call("full_like", objective, factor).get(0);
    return reducer.queue().lossScale().map(scale -> seed.mul(scale.value())).orElse(seed);
  }
}
