package dev.lockstep.jobs.internal.scoring;

import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Packet;
import dev.lockstep.metrics.internal.OutputMetric;
import dev.lockstep.metrics.internal.Scores;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.networks.Inference;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.Loss;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.train.History;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Scores a job's model batch by batch, beside the best predictor that ignores its inputs. */
public final class Scorecard {
  public static final String CONSTANT = "constant_";
  private static final int SAMPLED_BATCHES = 100;

  private final ModelSpec spec;
  private final List<Head> heads;
  private final List<OutputMetric> metrics = new ArrayList<>();
  private final Scores model;
  private final Scores constant;

  public Scorecard(ModelSpec spec, List<Head> heads) {
    this.spec = spec;
    this.heads = heads;
    for (Head head : heads) {
      head.metrics().forEach(metric -> metrics.add(new OutputMetric(head.output(), metric)));
    }
    model = new Scores(metrics);
    constant = new Scores(metrics);
  }

  public void add(Tensors outputs, Tensors labels) {
    add(model, label -> spec.pick(outputs, label), labels);
    addConstant(labels);
  }

  private void addConstant(Tensors labels) {
    add(constant, label -> constantOutput(label, rows(labels)), labels);
  }

  private void addConstant(Dataset rows, BatchPlan plan, long mostBatches) {
    for (long step = 0; step < Math.min(plan.stepsPerEpoch(), mostBatches); step++) {
      try (Scope scope = Scope.open()) {
        addConstant(rows.read(plan.rows(0, step)).labels());
      }
    }
  }

  private Tensor constantOutput(Label label, long rows) {
    double[] output = label.constantOutput(spec.outputs(label));
    return Tensor.of(output).to(DType.FLOAT32).expand(rows, output.length);
  }

  private void add(Scores into, Function<Label, Tensor> outputOf, Tensors labels) {
    Map<String, Tensor> outputs = new HashMap<>();
    Map<String, Tensor> truths = new HashMap<>();
    Loss total = Loss.none();
    for (Head head : heads) {
      Tensor output = outputOf.apply(head.label());
      Tensor truth = spec.pick(labels, head.label());
      outputs.put(head.output(), output);
      truths.put(head.output(), truth);
      Loss own = head.loss().apply(output, truth);
      total = total.plus(head.output().isEmpty() ? own : own.named(head.output()));
    }
    into.add(rows(labels), total, outputs::get, truths::get);
  }

  private long rows(Tensors labels) {
    return spec.pick(labels, heads.get(0).label()).size(0);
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
  public Map<String, Double> compare(
      History history, Dataset train, @Nullable Dataset validation, Consumer<Notice> notes) {
    Map<String, Double> scores = history.best().orElse(history.last()).metrics();
    return compare(scores, train, Stream.ofNullable(validation).toList(), notes);
  }

  /** As the other, for the model's scores by the names that a history has, and rows in parts. */
  public Map<String, Double> compare(
      Map<String, Double> reported,
      Dataset train,
      List<Dataset> validation,
      Consumer<Notice> notes) {
    int batchRows = new Inference(spec, null).batchRows();
    if (validation.isEmpty()) {
      addConstant(train, BatchPlan.shuffled(train.size(), batchRows, 0), SAMPLED_BATCHES);
    }
    for (Dataset rows : validation) {
      addConstant(rows, BatchPlan.inOrder(rows.size(), batchRows), Long.MAX_VALUE);
    }
    String prefix = validation.isEmpty() ? "" : "val_";
    Map<String, Double> baseline = new HashMap<>();
    List<String> told = new ArrayList<>();
    for (var score : ofConstant().entrySet()) {
      baseline.put(prefix + score.getKey(), score.getValue());
      told.add(String.format(Locale.ROOT, "%s%s %.4g", prefix, score.getKey(), score.getValue()));
    }
    notes.accept(Notice.info("a constant predictor has " + String.join(", ", told)));
    Map<String, Double> scores = new HashMap<>();
    for (var score : reported.entrySet()) {
      if (score.getKey().startsWith(prefix)) {
        scores.put(score.getKey().substring(prefix.length()), score.getValue());
      }
    }
    warning(scores).ifPresent(notes);
    return baseline;
  }

  /** Judges by the first metric among {@code scores}, or else by the loss. */
  public Optional<Notice> warning(Map<String, Double> scores) {
    Map<String, Double> baseline = ofConstant();
    Optional<OutputMetric> judge =
        metrics.stream()
            .filter(each -> Double.isFinite(scores.getOrDefault(each.name(), Double.NaN)))
            .findFirst();
    String name = judge.map(OutputMetric::name).orElse("loss");
    double own = scores.getOrDefault(name, Double.NaN);
    double other = baseline.getOrDefault(name, Double.NaN);
    boolean loses =
        judge.map(each -> each.metric().higherIsBetter()).orElse(false)
            ? own <= other
            : own >= other;
    String both = String.format(Locale.ROOT, "its %s is %.4g, against %.4g", name, own, other);
    Notice news = Notice.warning("the model does no better than a constant predictor: " + both);
    return loses ? Optional.of(news) : Optional.empty();
  }
}
