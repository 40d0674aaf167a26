package dev.lockstep.jobs.internal;

import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.Target;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.strategy.internal.LossTotals;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** Scores a job's model batch by batch, beside the best predictor that ignores its inputs. */
final class Scorecard {
  static final String CONSTANT = "constant_";

  private final class Side {
    final LossTotals loss = new LossTotals();
    final List<Metric.State> states = metrics.stream().map(Metric::newState).toList();

    void add(Tensor output, Tensor labels) {
      loss.add(lossFunction.apply(output, labels));
      states.forEach(state -> state.add(output, labels));
    }

    Map<String, Double> values() {
      Map<String, Double> values = loss.named();
      IntStream.range(0, states.size())
          .forEach(i -> values.put(metrics.get(i).name(), states.get(i).value()));
      return values;
    }
  }

  private final LossFunction lossFunction;
  private final List<Metric> metrics;
  private final double[] constantOutput;
  private final Side model;
  private final Side constant;

  Scorecard(Scoring scoring, Target target, int outputs) {
    lossFunction = scoring.loss(target, outputs);
    metrics = scoring.metrics(target);
    constantOutput = target.label().constantOutput(outputs);
    model = new Side();
    constant = new Side();
  }

  void add(Tensor output, Tensor labels) {
    model.add(output, labels);
    addConstant(labels);
  }

  void addConstant(Tensor labels) {
    constant.add(
        Tensor.of(constantOutput).to(DType.FLOAT32).expand(labels.size(0), constantOutput.length),
        labels);
  }

  Map<String, Double> ofModel() {
    return model.values();
  }

  Map<String, Double> ofConstant() {
    return constant.values();
  }

  /** Judges by the first metric among {@code scores}, or else by the loss. */
  Optional<String> warning(Map<String, Double> scores) {
    Map<String, Double> baseline = ofConstant();
    Optional<Metric> first =
        metrics.stream()
            .filter(metric -> Double.isFinite(scores.getOrDefault(metric.name(), Double.NaN)))
            .findFirst();
    String name = first.map(Metric::name).orElse("loss");
    double own = scores.getOrDefault(name, Double.NaN);
    double other = baseline.getOrDefault(name, Double.NaN);
    boolean loses = first.map(Metric::higherIsBetter).orElse(false) ? own <= other : own >= other;
    return loses
        ? Optional.of(
            String.format(
                Locale.ROOT,
                "warning: the model does no better than a constant predictor: its %s is %.4g, against %.4g",
                name,
                own,
                other))
        : Optional.empty();
  }
}
