package dev.lockstep.jobs.internal.scoring;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Decimals;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.columns.ClassLabel;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.model.internal.networks.ModelSpec;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** A job's {@code threshold}: one rule for all its binary labels, or a map with one for each. */
public final class Thresholds {
  /** The metrics that depend on which class is predicted. */
  public static final List<String> METRICS = List.of("accuracy", "precision", "recall", "f1");

  private final Setting setting;
  private final boolean byLabel;
  private final Map<String, ThresholdRule> rules = new HashMap<>();

  private Thresholds(Setting setting, List<String> labels, boolean byLabel) {
    this.setting = setting;
    this.byLabel = byLabel;
    for (String label : labels) {
      settingOf(label).ifPresent(rule -> rules.put(label, ThresholdRule.read(rule)));
    }
    if (byLabel) {
      setting.rejectUnknownKeys();
    }
  }

  /** Only a job that is {@code validated} can choose one. */
  public static Thresholds read(Setting setting, List<String> labels, boolean validated) {
    boolean byLabel =
        setting.isMap()
            && (labels.size() == 1
                ? setting.has(labels.get(0)) && !ThresholdRule.FLOORS.contains(labels.get(0))
                : setting.keys().stream()
                    .anyMatch(key -> labels.contains(key) || !ThresholdRule.FLOORS.contains(key)));
    Thresholds thresholds = new Thresholds(setting, labels, byLabel);
    if (thresholds.choosesAny() && !validated) {
      throw setting.error(
          "is chosen on validation rows, and the job has none. Add data.validation, such as 0.2, or give a number.");
    }
    return thresholds;
  }

  /** Those of the command line, each {@code 0.3} or {@code LABEL=0.3}. */
  public static Thresholds ofFlags(List<String> flags, List<String> labels) {
    ObjectNode root = Json.object();
    for (String flag : flags) {
      int split = flag.lastIndexOf('=');
      if (split < 0) {
        Require.that(flags.size() == 1, "--threshold takes one number, or LABEL=P for each label");
        root.put("threshold", flag);
      } else {
        root.withObjectProperty("threshold")
            .put(flag.substring(0, split), flag.substring(split + 1));
      }
    }
    Setting setting = Setting.root(root, path -> "--threshold").get("threshold");
    Thresholds thresholds = new Thresholds(setting, labels, setting.isMap());
    Require.that(
        !thresholds.choosesAny(), "--threshold takes a number. Only training chooses one.");
    return thresholds;
  }

  /** Whether some threshold waits for the answers on the validation rows. */
  public boolean choosesAny() {
    return rules.values().stream().anyMatch(rule -> !rule.isGiven());
  }

  public Optional<ThresholdRule> ruleOf(Label label) {
    return Optional.ofNullable(rules.get(label.name())).filter(rule -> label.task() == Task.BINARY);
  }

  /** Checks the rules against the tasks, and sets the thresholds that are numbers. */
  public ModelSpec given(ModelSpec spec) {
    boolean anyFits = spec.labels().stream().anyMatch(label -> ruleOf(label).isPresent());
    for (Label label : spec.labels()) {
      if (rules.containsKey(label.name()) && label.task() != Task.BINARY && (byLabel || !anyFits)) {
        throw settingOf(label.name())
            .error(
                "needs a binary label, and the task of %s is %s"
                    .formatted(Spelling.quote(label.name()), label.task()));
      }
    }
    return spec.withLabels(
        label ->
            ruleOf(label)
                .filter(ThresholdRule::isGiven)
                .<Label>map(rule -> ((ClassLabel) label).withThreshold(rule.value()))
                .orElse(label));
  }

  /** Sets the others from the validation rows' {@code answers}, and tells of all. */
  public ModelSpec chosen(ModelSpec spec, AnswerTally answers, Consumer<Notice> notes) {
    return spec.withLabels(
        label ->
            ruleOf(label)
                .<Label>map(rule -> chosen((ClassLabel) label, rule, answers, notes))
                .orElse(label));
  }

  private static ClassLabel chosen(
      ClassLabel label, ThresholdRule rule, AnswerTally answers, Consumer<Notice> notes) {
    String subject = subject(label);
    if (rule.isGiven()) {
      notes.accept(Notice.info(subject + " is " + Decimals.exact(rule.value()) + ", as given"));
      return label;
    }
    OperatingPoint best = rule.choose(((BinaryTally) answers.of(label)).scores()).orElse(null);
    if (best == null) {
      String why =
          answers.rows(label) == 0
              ? "no validation row has that label"
              : "none can be chosen on validation rows of only one class";
      notes.accept(Notice.warning(subject + " stays at 0.5: " + why));
      return label;
    } else if (!rule.isMetBy(best)) {
      notes.accept(
          Notice.warning(
              "no threshold gives "
                  + rule.aim()
                  + ", so "
                  + subject
                  + " is the one that comes nearest"));
    }
    notes.accept(
        Notice.info(
            String.format(
                Locale.ROOT,
                "%s is %s, chosen for %s on %s: precision %.4f, recall %.4f, f1 %.4f, accuracy %.4f",
                subject,
                Decimals.exact(best.threshold()),
                rule.aim(),
                Spelling.count(answers.rows(label), "validation row"),
                Double.isNaN(best.precision()) ? 0 : best.precision(),
                best.recall(),
                best.f1(),
                best.accuracy())));
    return label.withThreshold(best.threshold());
  }

  /** Tells by which thresholds a saved model decides. */
  public static void describe(ModelSpec spec, Consumer<Notice> notes) {
    for (Label label : spec.labels()) {
      if (label instanceof ClassLabel classes && classes.threshold() != null) {
        notes.accept(Notice.info(subject(label) + " is " + Decimals.exact(classes.threshold())));
      }
    }
  }

  private static String subject(Label label) {
    return "the threshold of " + Spelling.quote(label.name());
  }

  /** A metric as it is to score this label: by its threshold, if it has one and that matters. */
  static Metric applied(Label label, Metric metric) {
    return label instanceof ClassLabel classes
            && classes.threshold() != null
            && METRICS.contains(metric.name())
        ? metric.on(classes::margins, labels -> labels)
        : metric;
  }

  private Setting settingOf(String label) {
    return byLabel ? setting.get(label) : setting;
  }
}
