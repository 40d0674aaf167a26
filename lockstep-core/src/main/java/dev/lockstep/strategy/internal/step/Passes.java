package dev.lockstep.strategy.internal.step;

import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.strategy.internal.reduce.Gradients;
import dev.lockstep.strategy.internal.reduce.Reducer;
import dev.lockstep.strategy.internal.reduce.StepHeader;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.tensor.Scope;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One worker's forward and backward passes of a step.
 *
 * <p>A term must be divided by its weight over all workers and micro-batches, which is not known
 * until all have run forward. Gradients are linear, so a term is divided by a guess and corrected
 * when they are added up: nobody waits between forward and backward. Only a loss of several terms
 * waits for the true weights, to get by with one backward pass; if it also has several
 * micro-batches, each term gets its own pass.
 */
final class Passes implements AutoCloseable {
  private final StepProgram program;
  private final Reducer reducer;
  private final int parameters;
  private final Map<String, Gradients> byTerm = new TreeMap<>();

  /** Null unless the model has a layer that adds up with other workers in the middle of a pass. */
  private final @Nullable Workers synchronised;

  /** Takes over the program. */
  Passes(StepProgram program, Module model, Reducer reducer, @Nullable Workers peers) {
    this.program = program;
    this.reducer = reducer;
    parameters = ReplicaModels.distinctParameters(model).size();
    synchronised =
        peers != null && peers.count() > 1 && ReplicaModels.isSynchronised(model) ? peers : null;
  }

  /**
   * Tells the reducer of each loss, opens it with {@code own}, and returns the gradients. They live
   * until {@link #clear}.
   */
  List<Gradients> run(List<Supplier<MicroBatch>> microBatches, StepHeader own) {
    int count = microBatches.size();
    if (count == 0) {
      serveSums();
      reducer.open(own);
      if (synchronised != null) {
        reducer.totals();
      }
    }
    for (int i = 0; i < count; i++) {
      try (Scope scope = Scope.open();
          StepProgram.Pass pass = program.forward(microBatches.get(i).get(), count == 1)) {
        Loss loss = pass.loss();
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
          whole(pass, totals.get());
        } else {
          termByTerm(pass, count, last);
        }
      }
    }
    serveSums();
    return all();
  }

  /** Frees the gradients. No replica may still be reading them. */
  void clear() {
    byTerm.values().forEach(Gradients::close);
    byTerm.clear();
  }

  @Override
  public void close() {
    clear();
    program.close();
  }

  private List<Gradients> all() {
    return List.copyOf(byTerm.values());
  }

  private void serveSums() {
    if (synchronised != null) {
      synchronised.serveSums();
    }
  }

  /** {@code last} is whether none of the {@code count} micro-batches follows. */
  private void termByTerm(StepProgram.Pass pass, int count, boolean last) {
    List<Loss.Term> terms = pass.loss().terms();
    StepProgram.Turn ending =
        !last
            ? StepProgram.Turn.NEXT
            : count * terms.size() == 1 ? StepProgram.Turn.ONLY : StepProgram.Turn.LAST;
    for (int i = 0; i < terms.size(); i++) {
      Loss.Term term = terms.get(i);
      double guess = term.weight() > 0 ? term.weight() * (reducer.workers() * count) : 1;
      Gradients into =
          byTerm.computeIfAbsent(
              Gradients.keyOf(term.name()),
              unused -> new Gradients(term.name(), guess, parameters));
      double[] divisors = new double[terms.size()];
      divisors[i] = into.divisor();
      pass.backward(divisors, i < terms.size() - 1 ? StepProgram.Turn.AGAIN : ending, into, all());
    }
  }

  private void whole(StepProgram.Pass pass, LossTotals totals) {
    Gradients into =
        byTerm.computeIfAbsent(Gradients.keyOf(null), unused -> new Gradients(null, 1, parameters));
    double[] divisors =
        pass.loss().terms().stream().mapToDouble(term -> totals.weight(term.name())).toArray();
    if (Arrays.stream(divisors).anyMatch(divisor -> divisor > 0)) {
      pass.backward(divisors, StepProgram.Turn.ONLY, into, all());
    }
  }
}
