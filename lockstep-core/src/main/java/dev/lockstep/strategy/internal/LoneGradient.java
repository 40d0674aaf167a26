package dev.lockstep.strategy.internal;

import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.optim.Sgd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.ManualGradients;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The gradient of one worker that shares no weights with others, and sends it to servers. One
 * thread uses it.
 */
public final class LoneGradient implements AutoCloseable {
  /**
   * In the current scope, but for the dense gradient, which the next step overwrites.
   *
   * @param used the parameters that have a gradient
   * @param tables for each remote table that is used, a row for each of its window's
   */
  public record Sum(BitSet used, Tensor dense, Map<RemoteTable, Tensor> tables) {
    public double norm() {
      return Math.sqrt(
          Stream.concat(Stream.of(dense), tables.values().stream())
              .map(part -> part.reshape(part.numel()))
              .mapToDouble(part -> part.dot(part).item())
              .sum());
    }
  }

  private final SharedWeights shared;
  private final Backward backward;
  private final Slice all;
  private final List<Parameter> parameters;

  /** Its views live in the current scope. */
  public LoneGradient(Module model) {
    shared = new SharedWeights(model, Sgd.builder().build());
    backward = new Backward(shared, model, null, null);
    all = new Slice(shared, shared.slots, 0, 1);
    parameters = ReplicaModels.distinctParameters(model);
  }

  /** The model's trainable dense weights, end to end. */
  public Tensor weights() {
    return shared.weights;
  }

  /** Forgets the step before. {@code parts} is how many slices like this the global batch has. */
  public LossTotals differentiate(List<Supplier<Loss>> microBatches, int parts) {
    backward.clear();
    LossTotals totals = new LossTotals();
    for (Supplier<Loss> microBatch : microBatches) {
      try (Scope scope = Scope.open();
          ManualGradients manual = ManualGradients.open(microBatches.size() == 1)) {
        Loss loss = microBatch.get();
        totals.add(loss);
        backward.termByTerm(loss, parts * microBatches.size(), false);
      }
    }
    return totals;
  }

  /** This worker's share of the gradient of a batch with these totals. */
  public Sum sum(LossTotals totals) {
    List<Contribution> contributions = Contribution.of(backward.gradients(), totals);
    all.add(contributions, true);
    BitSet used = new BitSet();
    Map<RemoteTable, Tensor> tables = new LinkedHashMap<>();
    for (Contribution each : contributions) {
      used.or(each.gradients().used());
      for (int index = 0; index < parameters.size(); index++) {
        for (Gradients.Rows rows : each.gradients().rows(index)) {
          Parameter window = parameters.get(index);
          Tensor sum = SparseTable.sumInto(rows.values, rows.ids, (int) window.tensor().size(0));
          tables.merge(
              RemoteTable.of(window).orElseThrow(),
              each.factor() == 1 ? sum : sum.mulInPlace(each.factor()),
              Tensor::add);
        }
      }
    }
    return new Sum(used, shared.gradient, tables);
  }

  /** Throws what every strategy throws for such a step. */
  public static void requireFinite(double loss, double norm) {
    if (!Double.isFinite(loss) || !Double.isFinite(norm)) {
      throw new NotFinite(loss, List.of());
    }
  }

  @Override
  public void close() {
    backward.close();
    shared.close();
  }
}
