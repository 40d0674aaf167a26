package dev.lockstep.jobs.internal.tuning;

import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.scoring.Head;
import dev.lockstep.jobs.internal.scoring.Thresholds;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.JobTemplate;
import dev.lockstep.jobs.internal.settings.TuneSection;
import dev.lockstep.jobs.internal.training.FittedJob;
import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.columns.Task;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What a search optimises.
 *
 * @param name as in the history, such as {@code val_auc}
 * @param awaitsThreshold whether it depends on a threshold that is chosen only after training
 * @param changes what a job needs to report it
 */
record SearchMetric(
    String name, boolean higherIsBetter, boolean awaitsThreshold, Map<String, String> changes) {
  private static final String VALIDATED = "val_";
  private static final String LOSS = "val_loss";

  static SearchMetric of(TuneSection tune, FittedJob fitted) {
    Setting setting = tune.metric();
    List<Head> heads = fitted.heads();
    Map<String, Boolean> reported = new LinkedHashMap<>(Map.of(LOSS, false));
    for (Head head : heads) {
      head.metrics()
          .forEach(each -> reported.put(prefix(head) + each.name(), each.higherIsBetter()));
    }
    String given = setting.isPresent() ? setting.text() : usual(fitted.job(), heads);
    String name = given.startsWith(VALIDATED) ? given : VALIDATED + given;
    boolean awaits = awaitsThreshold(name, tune, fitted.job(), heads);
    if (name.equals(LOSS) && tune.space().keys().stream().anyMatch(key -> key.startsWith("loss"))) {
      throw setting.error("must be another than the loss, since the trials' losses differ");
    } else if (reported.containsKey(name)) {
      return new SearchMetric(name, reported.get(name), awaits, Map.of());
    } else if (heads.size() > 1) {
      throw setting.error(
          "cannot be " + Spelling.quote(given) + ". " + Spelling.hint(name, reported.keySet()));
    }
    return added(name, awaits, heads.get(0), fitted, setting);
  }

  private static String prefix(Head head) {
    return VALIDATED + (head.output().isEmpty() ? "" : head.output() + "_");
  }

  private static boolean awaitsThreshold(String name, TuneSection tune, Job job, List<Head> heads) {
    boolean searched = tune.space().keys().stream().anyMatch(key -> key.startsWith("threshold"));
    return (searched || job.thresholds().choosesAny())
        && heads.stream()
            .filter(head -> head.label().task() == Task.BINARY)
            .flatMap(head -> Thresholds.METRICS.stream().map(prefix(head)::concat))
            .anyMatch(name::equals);
  }

  /** A metric that the job does not list. */
  private static SearchMetric added(
      String name, boolean awaitsThreshold, Head head, FittedJob fitted, Setting setting) {
    Task task = head.label().task();
    String plain = name.substring(VALIDATED.length());
    Metric metric =
        task.metric(plain)
            .orElseThrow(
                () -> setting.error("is " + plain + ", which does not fit a " + task + " task"));
    if (plain.equals("group_auc") && fitted.target().group() == null) {
      throw setting.error("is group_auc, which needs data.group");
    }
    Stream<String> names =
        Stream.concat(head.metrics().stream(), Stream.of(metric)).map(Metric::name);
    Map<String, String> changes = Map.of("metrics", names.distinct().toList().toString());
    return new SearchMetric(
        VALIDATED + metric.name(), metric.higherIsBetter(), awaitsThreshold, changes);
  }

  /** Not the loss where there is a choice, since that may mean another thing in each trial. */
  private static String usual(Job job, List<Head> heads) {
    String monitor = JobTemplate.valueOf(job, "train.early_stopping.monitor").asText(LOSS);
    Head head = heads.get(0);
    if (!monitor.equals(LOSS) || heads.size() > 1 || head.metrics().isEmpty()) {
      return monitor;
    }
    boolean listed = job.resolved().has("metrics");
    return !listed && head.label().task().hasClasses() ? "log_loss" : head.metrics().get(0).name();
  }

  /** NaN if it is not among them, or undefined. */
  double in(Map<String, Double> metrics) {
    return metrics.getOrDefault(name, Double.NaN);
  }

  /** Its value, signed so that higher is better. An undefined one is the worst. */
  double gain(Map<String, Double> metrics) {
    double value = in(metrics);
    return !Double.isFinite(value) ? Double.NEGATIVE_INFINITY : higherIsBetter ? value : -value;
  }

  /** The best first. Of equal trials the earlier wins, and so the job as it stands. */
  Comparator<Trial> ranking() {
    return Comparator.comparing(Trial::state)
        .thenComparingDouble(trial -> -gain(trial.metrics()))
        .thenComparingInt(Trial::number);
  }
}
