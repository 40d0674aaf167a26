package dev.lockstep.jobs.internal.settings;

import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.scoring.Scoring;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A job's {@code tune}. It is no part of the resolved job.
 *
 * @param time after which no trial starts; null for no limit
 * @param metric absent where the job's labels decide it
 */
public record TuneSection(
    int trials,
    @Nullable Duration time,
    Setting metric,
    Sampler sampler,
    boolean prunes,
    long seed,
    SearchSpace space) {
  static final String KEY = "tune";
  private static final int TRIALS = 20;
  private static final int MOST_TRIALS = 10_000;

  /** How a trial's values are drawn. */
  public enum Sampler {
    TPE,
    RANDOM
  }

  /** {@code template} is made from the same text, which need not have the section. */
  public static TuneSection read(JobText text, JobTemplate template) {
    Setting tune = text.root().get(KEY);
    Setting limit = tune.get("time");
    Duration time = limit.isPresent() ? limit.duration("") : null;
    Setting space = tune.get("space");
    TuneSection section =
        new TuneSection(
            tune.get("trials").atMost(MOST_TRIALS).count(1, time == null ? TRIALS : MOST_TRIALS),
            time,
            checkedMetric(tune.get("metric"), template.job()),
            tune.get("sampler").choice(Sampler.class, Sampler.TPE),
            tune.get("prune").flag(true),
            tune.get("seed").whole(template.job().training().seed()),
            tune.has("space")
                ? SpaceReader.read(space, text.tree().path(KEY).path("space"), template)
                : SpaceReader.usual(template));
    tune.rejectUnknownKeys();
    return section;
  }

  /** Whether it fits the task is known only once the label is. */
  private static Setting checkedMetric(Setting metric, Job job) {
    if (metric.isPresent()) {
      String name = metric.text().replaceFirst("^val_", "");
      if (job.data().labels().size() == 1 && !name.equals("loss")) {
        Scoring.metric(name, metric);
      }
    }
    return metric;
  }
}
