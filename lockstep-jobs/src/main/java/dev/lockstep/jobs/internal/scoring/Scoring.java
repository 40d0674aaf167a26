package dev.lockstep.jobs.internal.scoring;

import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.metrics.Metric;
import dev.lockstep.metrics.Metrics;
import dev.lockstep.model.internal.columns.ClassLabel;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.CrossEntropy;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Losses;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** A job's {@code loss} and {@code metrics}, whose defaults wait until the task is known. */
public final class Scoring {
  private static final Metric GROUP_AUC = Metrics.groupAuc();
  private static final List<String> LOSSES =
      List.of("cross_entropy", "binary_cross_entropy", "mse", "l1", "huber");

  private final Setting lossSetting;
  private final Setting metricsSetting;

  public Scoring(Setting job) {
    lossSetting = job.get("loss");
    metricsSetting = job.get("metrics");
    lossSetting.ifPresent(section -> readLoss(section.type().choice(LOSSES), section));
    metricsSetting.list().forEach(Scoring::readMetric);
  }

  /** The loss is for every label, and each metric for those that it fits. */
  public List<Head> heads(Target target, ModelSpec spec) {
    return heads(target, spec, label -> loss(label, spec), label -> metrics(target, label));
  }

  /**
   * With losses and metrics that take a label's plain values. Metrics get a number in its own
   * units. The architecture's loss comes outermost, so it sees a label's whole tensor.
   */
  public static List<Head> heads(
      Target target,
      ModelSpec spec,
      Function<Label, LossFunction> losses,
      Function<Label, List<Metric>> metrics) {
    List<Head> heads = new ArrayList<>();
    for (Label label : spec.labels()) {
      LossFunction loss = spec.architecture().loss(label, target.loss(label, losses.apply(label)));
      List<Metric> own =
          metrics.apply(label).stream()
              .map(metric -> Thresholds.applied(label, metric))
              .map(metric -> target.metric(label, metric, isGrouped(metric)))
              .toList();
      heads.add(new Head(label, target.labels().size() == 1 ? "" : label.name(), loss, own));
    }
    return heads;
  }

  /** The job's or else the task's. */
  public LossFunction loss(Label label, ModelSpec spec) {
    int outputs = spec.outputs(label);
    List<String> fitting = label.losses(outputs);
    String type = lossSetting.isPresent() ? lossSetting.type().text() : fitting.get(0);
    if (!fitting.contains(type)) {
      String problem = "does not fit a " + label.task() + " task with " + outputs + " outputs";
      throw lossSetting.error(problem + "; use " + String.join(" or ", fitting));
    }
    // A default is no part of the resolved job.
    Setting section =
        lossSetting.isPresent() ? lossSetting : Setting.root(Json.object(), path -> path);
    int weights = section.has("class_weights") ? section.get("class_weights").list().size() : 0;
    int classes = label.classes().size();
    return section.checked(
        () -> {
          Require.that(
              weights == 0 || weights == classes,
              "there are " + weights + " class_weights for " + classes + " classes");
          return readLoss(type, section);
        });
  }

  public List<Metric> metrics(Target target, Label label) {
    List<Metric> metrics = new ArrayList<>();
    for (Setting each : metricsSetting.list()) {
      Metric metric = readMetric(each);
      if (target.labels().stream().noneMatch(any -> any.task().metric(each.text()).isPresent())) {
        throw each.error(
            "is " + metric.name() + ", which does not fit a " + label.task() + " task");
      }
      if (isGrouped(metric) && target.group() == null) {
        throw each.error(
            "is group_auc, which needs data.group: the column whose values group the rows");
      }
      label.task().metric(each.text()).ifPresent(metrics::add);
    }
    if (!metricsSetting.isPresent()) {
      metrics.addAll(label.task().defaultMetrics());
      if (label instanceof ClassLabel classes && classes.threshold() != null) {
        metrics.addAll(List.of(Metrics.precision(), Metrics.recall(), Metrics.f1()));
      }
      if (target.group() != null) {
        metrics.add(GROUP_AUC);
      }
    }
    return metrics;
  }

  private static boolean isGrouped(Metric metric) {
    return metric.name().equals(GROUP_AUC.name());
  }

  private static Metric readMetric(Setting setting) {
    return metric(setting.text(), setting);
  }

  /** The metric of that name, for any task. {@code setting} is what gave the name. */
  public static Metric metric(String name, Setting setting) {
    Set<String> known = new LinkedHashSet<>();
    for (Task task : Task.values()) {
      Optional<Metric> metric = task.metric(name);
      if (metric.isPresent()) {
        return metric.get();
      }
      task.metrics().forEach(each -> known.add(each.name()));
    }
    throw setting.error("cannot be " + Spelling.quote(name) + ". " + Spelling.hint(name, known));
  }

  private static LossFunction readLoss(String type, Setting section) {
    return switch (type) {
      case "cross_entropy" -> crossEntropy(section);
      case "binary_cross_entropy" ->
          Losses.binaryCrossEntropy(section.option("pos_weight").number(1));
      case "mse" -> Losses.mse();
      case "l1" -> Losses.l1();
      default -> Losses.huber(section.option("delta").number(1));
    };
  }

  private static LossFunction crossEntropy(Setting section) {
    CrossEntropy plain =
        Losses.crossEntropy().labelSmoothing(section.option("label_smoothing").number(0));
    double[] weights =
        section.option("class_weights").list().stream().mapToDouble(Setting::number).toArray();
    return weights.length == 0 ? plain : plain.classWeights(weights);
  }
}
