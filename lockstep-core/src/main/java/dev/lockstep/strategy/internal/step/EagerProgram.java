package dev.lockstep.strategy.internal.step;

import dev.lockstep.internal.Require;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.strategy.internal.reduce.Gradients;
import dev.lockstep.strategy.internal.reduce.Reducer;
import dev.lockstep.strategy.internal.reduce.StepHeader;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.ManualGradients;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs a model's own code forward, and autograd backward.
 *
 * <p>A term must be divided by its weight over all workers and micro-batches, which is not known
 * until all have run forward. Gradients are linear, so a term is divided by a guess and corrected
 * when they are added up: nobody waits between forward and backward. Only a loss of several terms
 * waits for the true weights, to get by with one backward pass; if it also has several
 * micro-batches, each term gets its own pass.
 */
final class EagerProgram implements StepProgram {
  private final SharedWeights shared;
  private final Reducer reducer;
  private final List<Parameter> parameters;
  private final Map<String, Gradients> byTerm = new TreeMap<>();
  private final @Nullable LeafHooks hooks;

  /** Null unless the model has a layer that adds up with other workers in the middle of a pass. */
  private final @Nullable Workers synchronised;

  EagerProgram(SharedWeights shared, Module model, Reducer reducer, @Nullable Workers peers) {
    this.shared = shared;
    this.reducer = reducer;
    parameters = ReplicaModels.distinctParameters(model);
    Reducer.Overlap overlap = reducer.overlap();
    hooks = overlap == null ? null : new LeafHooks(parameters, overlap);
    synchronised =
        peers != null && peers.count() > 1 && ReplicaModels.isSynchronised(model) ? peers : null;
  }

  @Override
  public List<Gradients> run(List<Supplier<Loss>> microBatches, StepHeader own) {
    int count = microBatches.size();
    if (count == 0) {
      serveSums();
      reducer.open(own);
      if (synchronised != null) {
        reducer.totals();
      }
    }
    for (int i = 0; i < count; i++) {
      // Factors would keep every micro-batch's activations alive.
      try (Scope scope = Scope.open();
          ManualGradients manual = ManualGradients.open(count == 1)) {
        Loss loss = microBatches.get(i).get();
        reducer.add(loss, own);
        boolean last = i == count - 1;
        if (last) {
          serveSums();
          reducer.open(own);
        }
        // A synchronised layer adds up the workers' gradients, so they must be on one scale.
        boolean waits = count == 1 && (synchronised != null || loss.terms().size() > 1);
        Optional<LossTotals> totals = waits ? reducer.totals() : Optional.empty();
        if (totals.isPresent()) {
          whole(loss, totals.get(), manual);
        } else {
          termByTerm(loss, reducer.workers() * count, last, manual);
        }
      }
    }
    serveSums();
    return List.copyOf(byTerm.values());
  }

  @Override
  public void clear() {
    byTerm.values().forEach(Gradients::close);
    byTerm.clear();
  }

  @Override
  public void close() {
    clear();
    if (hooks != null) {
      hooks.close();
    }
  }

  private void serveSums() {
    if (synchronised != null) {
      synchronised.serveSums();
    }
  }

  /**
   * @param parts how many slices, like the one behind this loss, the global batch has
   * @param last whether no micro-batch follows
   */
  private void termByTerm(Loss loss, int parts, boolean last, ManualGradients manual) {
    List<ManualGradients.Product> products = manual.takeProducts();
    int left = loss.terms().size();
    for (Loss.Term term : loss.terms()) {
      double guess = term.weight() > 0 ? term.weight() * parts : 1;
      Gradients into =
          byTerm.computeIfAbsent(
              Gradients.keyOf(term.name()),
              unused -> new Gradients(term.name(), guess, parameters.size()));
      differentiate(
          term.sum(),
          1 / into.divisor(),
          --left > 0 ? Autograd.Graph.RETAIN : Autograd.Graph.FREE,
          products,
          into,
          last && left == 0 && manual.twins().isEmpty());
    }
  }

  private void whole(Loss loss, LossTotals totals, ManualGradients manual) {
    List<ManualGradients.Product> products = manual.takeProducts();
    Gradients into =
        byTerm.computeIfAbsent(
            Gradients.keyOf(null), unused -> new Gradients(null, 1, parameters.size()));
    loss.terms().stream()
        .filter(term -> totals.weight(term.name()) > 0)
        .map(term -> term.sum().div(totals.weight(term.name())))
        .reduce(Tensor::add)
        .ifPresent(
            objective ->
                differentiate(
                    objective, 1, Autograd.Graph.FREE, products, into, manual.twins().isEmpty()));
  }

  /**
   * {@code hooked} needs the last pass and no twin left on the record, which would make a leaf's
   * gradient come in parts that no hook sees whole.
   */
  private void differentiate(
      Tensor objective,
      double factor,
      Autograd.Graph graph,
      List<ManualGradients.Product> products,
      Gradients into,
      boolean hooked) {
    int[] indices = new int[parameters.size()];
    List<Tensor> leaves = new ArrayList<>();
    for (int index = 0; index < parameters.size(); index++) {
      if (!parameters.get(index).isFrozen()) {
        Require.that(
            shared.isTrainable(index),
            "a parameter that was frozen at the start has no optimizer state, and cannot be thawed. Freeze it once training has started instead.");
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
    LeafHooks early = hooked ? hooks : null;
    List<Optional<Tensor>> found =
        early == null
            ? pass.get()
            : early.during(pass, factored, into, List.copyOf(byTerm.values()));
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
