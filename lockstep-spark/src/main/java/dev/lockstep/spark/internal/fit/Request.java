package dev.lockstep.spark.internal.fit;

import dev.lockstep.internal.Require;
import dev.lockstep.launch.Launcher;
import dev.lockstep.spark.internal.UserFactories;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an estimator's params ask for.
 *
 * @param job the text of a job
 * @param settings of the form {@code train.epochs=3}
 * @param keys values of the job's keys that have params of their own, by dotted path
 * @param features empty for the usual ones
 * @param indicator the column that marks the validation rows
 */
public record Request(
    @Nullable String job,
    @Nullable String jobFile,
    List<String> settings,
    Map<String, Object> keys,
    List<String> features,
    org.apache.spark.sql.@Nullable Dataset<?> validation,
    @Nullable String indicator,
    UserFactories code,
    Where where) {
  /**
   * Where a fit runs and keeps its files.
   *
   * @param workers 0 for every slot
   * @param hosts null to train in a barrier stage
   */
  public record Where(
      int workers,
      @Nullable String hosts,
      Launcher launcher,
      int maxRestarts,
      Duration startTimeout,
      @Nullable String stagingDir,
      int blockBytes,
      @Nullable String checkpointDir,
      @Nullable String resumeFrom) {}

  public Request {
    Require.that(job == null || jobFile == null, "give job or jobFile, not both");
    Require.that(
        Stream.of(validation, indicator, keys.get("data.validation"))
                .filter(Objects::nonNull)
                .count()
            <= 1,
        "give only one of validationData, validationIndicatorCol and validationFraction");
    Require.that(
        where.hosts() == null || where.workers() == 0,
        "give workers or hosts, not both: hosts such as \"all:2\" say how many ranks each one has");
  }
}
