package dev.lockstep.jobs.internal.scoring;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.metrics.Metric;
import dev.lockstep.metrics.Metrics;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.NumberLabel;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.CrossEntropy;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Losses;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A job's {@code loss} and {@code metrics}, whose defaults wait until the task is known. */
public final class Scoring {
  private static final Metric GROUP_AUC = Metrics.groupAuc();
  private static final List<Metric> OF_CLASSES =
      List.of(
          Metrics.accuracy(),
          Metrics.precision(),
          Metrics.recall(),
          Metrics.f1(),
          Metrics.auc(),
          Metrics.averagePrecision(),
          Metrics.logLoss(),
          GROUP_AUC);
  private static final List<Metric> OF_NUMBERS =
      List.of(Metrics.mae(), Metrics.mse(), Metrics.rmse());
  private static final Pattern TOP_K = Pattern.compile("top_?([1-9]\\d{0,5})");
  private static final List<String> CLASS_LOSSES = List.of("cross_entropy", "binary_cross_entropy");
  private static final List<String> NUMBER_LOSSES = List.of("mse", "l1", "huber");

  private final Setting lossSetting;
  private final Setting metricsSetting;
  private final @Nullable Function<Label, LossFunction> loss;

  public Scoring(Setting job) {
    lossSetting = job.get("loss");
    metricsSetting = job.get("metrics");
    loss = lossSetting.isPresent() ? lossSetting.checked(() -> readLoss(lossSetting)) : null;
    metricsSetting.list().forEach(Scoring::readMetric);
  }

  /** The loss is for every label, and each metric for those that it fits. */
  public List<Head> heads(Target target, ModelSpec spec) {
    return heads(
        target, label -> loss(label, spec.outputs(label)), label -> metrics(target, label));
  }

  /**
   * With losses and metrics that take a label's plain values. Metrics get a number in its own
   * units.
   */
  public static List<Head> heads(
      Target target, Function<Label, LossFunction> losses, Function<Label, List<Metric>> metrics) {
    List<Head> heads = new ArrayList<>();
    for (Label label : target.labels()) {
      LossFunction plain = losses.apply(label);
      heads.add(
          new Head(
              label,
              target.labels().size() == 1 ? "" : label.name(),
              (output, values) -> plain.apply(output, target.plain(values)),
              metrics.apply(label).stream()
                  .map(metric -> adapted(metric, target, label))
                  .toList()));
    }
    return heads;
  }

  private static Metric adapted(Metric metric, Target target, Label label) {
    if (label instanceof NumberLabel number) {
      return metric.on(number::inUnits, number::inUnits);
    }
    return metric.name().equals(GROUP_AUC.name())
        ? metric
        : metric.on(output -> output, target::plain);
  }

  public LossFunction loss(Label label, int outputs) {
    if (loss == null) {
      return label.task() == Task.REGRESSION
          ? Losses.mse()
          : outputs == 1 ? Losses.binaryCrossEntropy() : Losses.crossEntropy();
    }
    List<String> fitting =
        label.task() == Task.REGRESSION
            ? NUMBER_LOSSES
            : List.of(CLASS_LOSSES.get(outputs == 1 ? 1 : 0));
    if (!fitting.contains(lossSetting.type().text())) {
      throw lossSetting.error(
          "does not fit a "
              + label.task()
              + " task with "
              + outputs
              + " outputs; use "
              + String.join(" or ", fitting));
    }
    return lossSetting.checked(() -> loss.apply(label));
  }

  public List<Metric> metrics(Target target, Label label) {
    List<Metric> metrics = new ArrayList<>();
    for (Setting each : metricsSetting.list()) {
      Metric metric = readMetric(each);
      if (target.labels().stream().noneMatch(any -> fits(metric, any))) {
        throw each.error(
            "is " + metric.name() + ", which does not fit a " + label.task() + " task");
      }
      if (metric.equals(GROUP_AUC) && target.group() == null) {
        throw each.error(
            "is group_auc, which needs data.group: the column whose values group the rows");
      }
      if (fits(metric, label)) {
        metrics.add(metric);
      }
    }
    if (!metricsSetting.isPresent()) {
      defaults(label.task()).forEach(name -> metrics.add(named(name).orElseThrow()));
      if (target.group() != null) {
        metrics.add(GROUP_AUC);
      }
    }
    return metrics;
  }

  private static boolean fits(Metric metric, Label label) {
    return OF_NUMBERS.contains(metric) == (label.task() == Task.REGRESSION);
  }

  private static List<String> defaults(Task task) {
    return switch (task) {
      case BINARY -> List.of("auc", "accuracy", "log_loss");
      case MULTICLASS -> List.of("accuracy", "log_loss");
      case REGRESSION -> List.of("rmse", "mae");
    };
  }

  private static Metric readMetric(Setting setting) {
    String name = setting.text();
    List<String> known =
        Stream.concat(
                Stream.concat(OF_CLASSES.stream(), OF_NUMBERS.stream()).map(Metric::name),
                Stream.of("top_5"))
            .toList();
    return named(name)
        .orElseThrow(
            () ->
                setting.error(
                    "cannot be " + Spelling.quote(name) + ". " + Spelling.hint(name, known)));
  }

  private static Optional<Metric> named(String name) {
    Matcher topK = TOP_K.matcher(name);
    if (topK.matches()) {
      return Optional.of(Metrics.topK(Integer.parseInt(topK.group(1))));
    }
    return Stream.concat(OF_CLASSES.stream(), OF_NUMBERS.stream())
        .filter(metric -> metric.name().equals(name))
        .findFirst();
  }

  private static Function<Label, LossFunction> readLoss(Setting section) {
    return switch (section
        .type()
        .choice(Stream.concat(CLASS_LOSSES.stream(), NUMBER_LOSSES.stream()).toList())) {
      case "cross_entropy" -> crossEntropy(section);
      case "binary_cross_entropy" ->
          always(Losses.binaryCrossEntropy(section.option("pos_weight").number(1)));
      case "mse" -> always(Losses.mse());
      case "l1" -> always(Losses.l1());
      default -> always(Losses.huber(section.option("delta").number(1)));
    };
  }

  private static Function<Label, LossFunction> always(LossFunction loss) {
    return label -> loss;
  }

  private static Function<Label, LossFunction> crossEntropy(Setting section) {
    CrossEntropy plain =
        Losses.crossEntropy().labelSmoothing(section.option("label_smoothing").number(0));
    double[] weights =
        section.option("class_weights").list().stream().mapToDouble(Setting::number).toArray();
    CrossEntropy loss = weights.length == 0 ? plain : plain.classWeights(weights);
    return label -> {
      int classes = label.classes().size();
      Require.that(
          weights.length == 0 || weights.length == classes,
          "there are " + weights.length + " class_weights for " + classes + " classes");
      return loss;
    };
  }
}
