package dev.lockstep.jobs.internal;

import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.jobs.internal.table.Staging;
import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.Target;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.strategy.internal.LossTotals;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.train.History;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Scores a job's model batch by batch, beside the best predictor that ignores its inputs. */
final class Scorecard {
  static final String CONSTANT = "constant_";

  private static final int SAMPLED_BATCHES = 100;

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

  /**
   * Tells how the constant predictor does on the validation rows or, with none, on a sample of the
   * training rows, and warns if the trained model does no better.
   */
  void compare(History history, Staging.Staged data, Consumer<String> notes) {
    Dataset validation = data.validation();
    Dataset rows = validation != null ? validation : data.train();
    BatchPlan plan =
        validation != null
            ? BatchPlan.inOrder(rows.size(), 1024)
            : BatchPlan.shuffled(rows.size(), 1024, 0);
    long batches =
        validation != null ? plan.stepsPerEpoch() : Math.min(plan.stepsPerEpoch(), SAMPLED_BATCHES);
    for (long step = 0; step < batches; step++) {
      try (Scope scope = Scope.open()) {
        addConstant(rows.read(plan.rows(0, step)).labels().only());
      }
    }
    String prefix = validation != null ? "val_" : "";
    notes.accept(
        ofConstant().entrySet().stream()
            .map(
                score ->
                    String.format(
                        Locale.ROOT, "%s%s %.4g", prefix, score.getKey(), score.getValue()))
            .collect(Collectors.joining(", ", "a constant predictor has ", "")));
    Map<String, Double> scores = new HashMap<>();
    history
        .best()
        .orElse(history.last())
        .metrics()
        .forEach(
            (name, value) -> {
              if (name.startsWith(prefix)) {
                scores.put(name.substring(prefix.length()), value);
              }
            });
    warning(scores).ifPresent(notes);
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
