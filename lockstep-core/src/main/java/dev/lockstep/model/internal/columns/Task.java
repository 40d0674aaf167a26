package dev.lockstep.model.internal.columns;

import dev.lockstep.internal.Setting;
import dev.lockstep.metrics.Metric;
import dev.lockstep.metrics.Metrics;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The registry of what can be predicted. A task names its metrics, and its {@link Label} has the
 * rest: the targets, the losses and the answers.
 */
@SuppressWarnings("ImmutableEnumChecker") // None of these holds state.
public enum Task {
  BINARY(ClassLabel::fromJson, ClassLabel::metrics, "auc", "accuracy", "log_loss"),
  MULTICLASS(ClassLabel::fromJson, ClassLabel::metrics, "accuracy", "log_loss"),
  REGRESSION(NumberLabel::fromJson, NumberLabel::metrics, "rmse", "mae");

  private static final Pattern TOP_K = Pattern.compile("top_?([1-9]\\d{0,5})");

  final Function<Setting, Label> reader;
  private final Supplier<List<Metric>> metrics;
  private final List<String> defaults;

  Task(Function<Setting, Label> reader, Supplier<List<Metric>> metrics, String... defaults) {
    this.reader = reader;
    this.metrics = metrics;
    this.defaults = List.of(defaults);
  }

  public static Task read(Setting setting) {
    return setting.require().choice(Task.class, BINARY);
  }

  /** Whether a label is one of several classes, and an answer their probabilities. */
  public boolean hasClasses() {
    return this != REGRESSION;
  }

  /** Those that fit it, of which {@code top_5} stands for any number. */
  public List<Metric> metrics() {
    return metrics.get();
  }

  /** Empty if no metric of that name fits it. */
  public Optional<Metric> metric(String name) {
    Matcher topK = TOP_K.matcher(name);
    return topK.matches() && hasClasses()
        ? Optional.of(Metrics.topK(Integer.parseInt(topK.group(1))))
        : metrics().stream().filter(metric -> metric.name().equals(name)).findFirst();
  }

  public List<Metric> defaultMetrics() {
    return defaults.stream().map(name -> metric(name).orElseThrow()).toList();
  }

  @Override
  public String toString() {
    return Setting.spell(this);
  }
}
