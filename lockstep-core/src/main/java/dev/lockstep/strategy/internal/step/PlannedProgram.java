package dev.lockstep.strategy.internal.step;

import static java.util.Objects.requireNonNull;

import dev.lockstep.graph.internal.TableRead;
import dev.lockstep.graph.internal.Weight;
import dev.lockstep.graph.internal.plan.FactoredGradient;
import dev.lockstep.graph.internal.plan.GradientSink;
import dev.lockstep.graph.internal.plan.GraphPlan;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Planner;
import dev.lockstep.strategy.internal.reduce.Gradients;
import dev.lockstep.strategy.internal.reduce.Reducer;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Replays the model's plan, with no autograd. What has no plan goes to the eager program. */
final class PlannedProgram implements StepProgram {
  private final Planner planner;
  private final StepProgram eager;
  private final SharedWeights shared;
  private final Reducer.@Nullable Overlap overlap;
  private final Map<Weight, Integer> indices = new HashMap<>();

  /** Takes over {@code eager}. */
  PlannedProgram(
      Planner planner, StepProgram eager, SharedWeights shared, Module model, Reducer reducer) {
    this.planner = planner;
    this.eager = eager;
    this.shared = shared;
    overlap = reducer.overlap();
    ReplicaModels.distinctParameters(model).forEach(each -> indices.put(each, indices.size()));
  }

  @Override
  public Pass forward(MicroBatch micro, boolean alone) {
    return planner
        .train(micro.rows().inputs(), micro.rows().labels(), micro.terms(), alone)
        .<Pass>map(planned -> new Replay(planned.plan(), lossOf(planned)))
        .orElseGet(() -> eager.forward(micro, alone));
  }

  @Override
  public void close() {
    eager.close();
  }

  private static Loss lossOf(Planner.Planned planned) {
    Loss loss = Loss.none();
    for (int i = 0; i < planned.names().size(); i++) {
      Loss term = Loss.of(planned.plan().result(2 * i), planned.plan().result(2 * i + 1).item());
      loss = loss.plus(term.named(planned.names().get(i)));
    }
    return loss;
  }

  private int indexOf(Weight weight) {
    int index = requireNonNull(indices.get(weight));
    shared.requireTrainable(index);
    return index;
  }

  private final class Replay implements Pass {
    private final GraphPlan plan;
    private final Loss loss;

    Replay(GraphPlan plan, Loss loss) {
      this.plan = plan;
      this.loss = loss;
    }

    @Override
    public Loss loss() {
      return loss;
    }

    @Override
    public void backward(double[] divisors, Turn turn, Gradients into, List<Gradients> all) {
      double[] factors = new double[divisors.length];
      Arrays.setAll(factors, i -> divisors[i] > 0 ? 1 / divisors[i] : 0);
      Reducer.Overlap early = turn.endsStep() ? overlap : null;
      if (early != null) {
        BitSet awaited = new BitSet();
        plan.weights().forEach(weight -> awaited.set(indexOf(weight)));
        early.begin(all, awaited);
      }
      plan.backward(factors, new Sink(into, turn == Turn.ONLY, early));
    }
  }

  /** Unless the plan's memory lasts to the end of the step, it takes copies. */
  private final class Sink implements GradientSink {
    private final Gradients into;
    private final boolean lasts;
    private final Reducer.@Nullable Overlap early;

    Sink(Gradients into, boolean lasts, Reducer.@Nullable Overlap early) {
      this.into = into;
      this.lasts = lasts;
      this.early = early;
    }

    @Override
    public void dense(Weight weight, Tensor gradient) {
      int index = indexOf(weight);
      if (lasts) {
        into.borrowDense(index, gradient);
      } else {
        into.accumulate(index, gradient);
      }
      ready(index);
    }

    @Override
    public void factored(Weight weight, FactoredGradient gradient, List<Tensor> factors) {
      int index = indexOf(weight);
      into.borrowFactors(
          index,
          factors,
          (part, factor, added) ->
              gradient.writeTo(part.address(), part.start(), part.length(), factor, added));
      ready(index);
    }

    @Override
    public void rows(Weight table, TableRead.Rows rows) {
      into.addRows(indexOf(table), rows.ids(), lasts ? rows.values() : rows.values().copy());
    }

    private void ready(int index) {
      if (early != null) {
        early.ready(index);
      }
    }
  }
}
