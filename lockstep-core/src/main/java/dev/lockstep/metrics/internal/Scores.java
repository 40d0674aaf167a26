package dev.lockstep.metrics.internal;

import dev.lockstep.internal.Packet;
import dev.lockstep.metrics.Metric;
import dev.lockstep.nn.Loss;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * The loss and metrics of the batches that one worker has seen. Workers' scores merge into those of
 * all rows. Used by one thread at a time.
 */
public final class Scores {
  private final List<OutputMetric> metrics;
  private final List<Metric.State> states;
  private final LossTotals loss = new LossTotals();
  private long rows;

  public Scores(List<OutputMetric> metrics) {
    this.metrics = metrics;
    states = metrics.stream().map(each -> each.metric().newState()).toList();
  }

  /** Takes in a batch, whose outputs and labels are asked for by each metric's output. */
  public void add(
      long rows, Loss loss, Function<String, Tensor> outputs, Function<String, Tensor> labels) {
    this.rows += rows;
    this.loss.add(loss);
    for (int i = 0; i < metrics.size(); i++) {
      String output = metrics.get(i).output();
      states.get(i).add(outputs.apply(output), labels.apply(output));
    }
  }

  public Packet write(Packet out) {
    loss.write(out.put(rows));
    states.forEach(state -> out.put(state.snapshot()));
    return out;
  }

  /** Adds what another with the same metrics has written. */
  public void merge(Packet.Reader in) {
    rows += in.whole();
    loss.add(LossTotals.read(in));
    states.forEach(state -> state.merge(in.numbers()));
  }

  public long rows() {
    return rows;
  }

  /**
   * The loss, its terms and then the metrics, in a new map. A loss that nothing counted towards is
   * NaN.
   */
  public Map<String, Double> values() {
    Map<String, Double> values = loss.named();
    if (loss.names().stream().allMatch(term -> loss.weight(term) == 0)) {
      values.replaceAll((name, value) -> Double.NaN);
    }
    for (int i = 0; i < metrics.size(); i++) {
      values.put(metrics.get(i).name(), states.get(i).value());
    }
    return values;
  }
}
