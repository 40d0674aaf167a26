package dev.lockstep.jobs.internal.scoring;

import static java.util.Objects.requireNonNull;

import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Packet;
import dev.lockstep.jobs.internal.table.Staging;
import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.networks.Inference;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.Loss;
import dev.lockstep.strategy.internal.LossTotals;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.train.History;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Scores a job's model batch by batch, beside the best predictor that ignores its inputs. */
public final class Scorecard {
  public static final String CONSTANT = "constant_";
  private static final int SAMPLED_BATCHES = 100;

  private final class Side {
    final LossTotals loss = new LossTotals();
    final Map<String, Metric.State> states = new LinkedHashMap<>();

    Side() {
      metrics.forEach((name, metric) -> states.put(name, metric.newState()));
    }

    void add(Function<Label, Tensor> outputs, Tensors labels) {
      Loss total = Loss.none();
      for (Head head : heads) {
        Tensor output = outputs.apply(head.label());
        Tensor truth = blueprint.pick(labels, head.label());
        Loss own = head.loss().apply(output, truth);
        total = total.plus(head.output().isEmpty() ? own : own.named(head.output()));
        head.metrics()
            .forEach(metric -> requireNonNull(states.get(head.nameOf(metric))).add(output, truth));
      }
      loss.add(total);
    }

    Packet write(Packet out) {
      loss.write(out);
      states.values().forEach(state -> out.put(state.snapshot()));
      return out;
    }

    void merge(Packet.Reader in) {
      loss.add(LossTotals.read(in));
      states.values().forEach(state -> state.merge(in.numbers()));
    }

    Map<String, Double> values() {
      Map<String, Double> values = loss.named();
      states.forEach((name, state) -> values.put(name, state.value()));
      return values;
    }
  }

  private final ModelSpec blueprint;
  private final List<Head> heads;
  private final Map<String, Metric> metrics = new LinkedHashMap<>();
  private final Side model;
  private final Side constant;

  public Scorecard(ModelSpec blueprint, List<Head> heads) {
    this.blueprint = blueprint;
    this.heads = heads;
    heads.forEach(
        head -> head.metrics().forEach(metric -> metrics.put(head.nameOf(metric), metric)));
    model = new Side();
    constant = new Side();
  }

  public void add(Tensors outputs, Tensors labels) {
    model.add(label -> blueprint.pick(outputs, label), labels);
    addConstant(labels);
  }

  private void addConstant(Tensors labels) {
    constant.add(
        label -> {
          double[] output = label.constantOutput(blueprint.outputs(label));
          return Tensor.of(output)
              .to(DType.FLOAT32)
              .expand(blueprint.pick(labels, label).size(0), output.length);
        },
        labels);
  }

  public Packet write(Packet out) {
    return constant.write(model.write(out));
  }

  /** Adds what another has written. */
  public void merge(Packet.Reader in) {
    model.merge(in);
    constant.merge(in);
  }

  public Map<String, Double> ofModel() {
    return model.values();
  }

  public Map<String, Double> ofConstant() {
    return constant.values();
  }

  /**
   * Tells how the constant predictor does on the validation rows or, with none, on a sample of the
   * training rows, and warns if the trained model does no better.
   */
  public Map<String, Double> compare(History history, Staging.Staged data, Consumer<Notice> notes) {
    Dataset validation = data.validation();
    Dataset rows = validation != null ? validation : data.train();
    int batchRows = new Inference(blueprint, null).batchRows();
    BatchPlan plan =
        validation != null
            ? BatchPlan.inOrder(rows.size(), batchRows)
            : BatchPlan.shuffled(rows.size(), batchRows, 0);
    long batches =
        validation != null ? plan.stepsPerEpoch() : Math.min(plan.stepsPerEpoch(), SAMPLED_BATCHES);
    for (long step = 0; step < batches; step++) {
      try (Scope scope = Scope.open()) {
        addConstant(rows.read(plan.rows(0, step)).labels());
      }
    }
    String prefix = validation != null ? "val_" : "";
    notes.accept(
        Notice.info(
            ofConstant().entrySet().stream()
                .map(
                    score ->
                        String.format(
                            Locale.ROOT, "%s%s %.4g", prefix, score.getKey(), score.getValue()))
                .collect(Collectors.joining(", ", "a constant predictor has ", ""))));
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
    return ofConstant().entrySet().stream()
        .collect(Collectors.toMap(score -> prefix + score.getKey(), Map.Entry::getValue));
  }

  /** Judges by the first metric among {@code scores}, or else by the loss. */
  public Optional<Notice> warning(Map<String, Double> scores) {
    Map<String, Double> baseline = ofConstant();
    String name =
        metrics.keySet().stream()
            .filter(each -> Double.isFinite(scores.getOrDefault(each, Double.NaN)))
            .findFirst()
            .orElse("loss");
    double own = scores.getOrDefault(name, Double.NaN);
    double other = baseline.getOrDefault(name, Double.NaN);
    boolean loses =
        Optional.ofNullable(metrics.get(name)).map(Metric::higherIsBetter).orElse(false)
            ? own <= other
            : own >= other;
    return loses
        ? Optional.of(
            Notice.warning(
                String.format(
                    Locale.ROOT,
                    "the model does no better than a constant predictor: its %s is %.4g, against %.4g",
                    name,
                    own,
                    other)))
        : Optional.empty();
  }
}
