package dev.lockstep.jobs.internal.settings;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.DataFiles;
import dev.lockstep.model.internal.cells.Cells;
import java.nio.file.Path;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A {@code data.train} that names a Kafka topic, with the job's {@code data.kafka}. It holds no
 * secret, only references to some.
 *
 * @param properties the client's, as the job has them
 * @param start where a new run begins: {@link #EARLIEST}, {@link #LATEST} or a time
 * @param idle how long a topic is quiet before that ends a run {@link Until#IDLE}
 * @param sample how many records the columns are fitted on
 * @param maxMalformed a share of all records
 * @param batchWait how long records wait for their batch to fill
 * @param timeout how long the brokers may fail to answer
 * @param skipLost whether to go on past records that retention has removed
 */
public record TopicSection(
    String brokers,
    String name,
    Map<String, String> properties,
    @Nullable Path propertiesFile,
    Instant start,
    Until until,
    Duration idle,
    int sample,
    double maxMalformed,
    Duration modelEvery,
    Duration batchWait,
    Duration timeout,
    boolean skipLost) {
  public static final Instant EARLIEST = Instant.MIN;
  public static final Instant LATEST = Instant.MAX;

  private static final String SCHEME = "kafka://";
  private static final String KEY = "kafka";
  private static final String BROKER = "(?:[\\w.-]+|\\[[0-9a-fA-F:.]+\\]):\\d{1,5}";
  private static final Pattern ADDRESS =
      Pattern.compile(SCHEME + "(" + BROKER + "(?:," + BROKER + ")*+)/([\\w.-]{1,249})");
  private static final int MOST_SAMPLED = 10_000_000;

  /** What ends a run. */
  public enum Until {
    NEVER,
    /** The offsets that were the latest when this process started. */
    LATEST,
    IDLE
  }

  static boolean isNamedIn(JsonNode job) {
    return job.at("/data/train").asText().startsWith(SCHEME);
  }

  /** Empty for a job of files. Paths are relative to {@code folder}. */
  static Optional<TopicSection> read(Setting data, Path folder) {
    String address = data.get("train").text();
    if (!address.startsWith(SCHEME)) {
      if (data.has(KEY)) {
        throw data.get(KEY)
            .error("is for a data.train such as kafka://host:9092/topic, under lockstep train");
      }
      return Optional.empty();
    }
    // With no place, since that of a --set would show the password.
    Require.that(
        !address.contains("@"),
        "data.train cannot hold a user or a password. Give those under data.kafka.properties.");
    Matcher parts = ADDRESS.matcher(address);
    if (!parts.matches()) {
      throw data.get("train")
          .error("must have the form kafka://host:9092/topic, with commas between brokers");
    }
    Setting kafka = data.get(KEY);
    Setting file = kafka.get("properties_file");
    Setting share = kafka.get("max_malformed");
    Until until = kafka.get("until").choice(Until.class, Until.NEVER);
    if (until != Until.IDLE && kafka.has("idle")) {
      throw kafka.get("idle").error("is for until: idle");
    }
    return Optional.of(
        new TopicSection(
            parts.group(1),
            parts.group(2),
            InlineProperties.read(kafka.get("properties")),
            file.isPresent() ? file.checked(() -> DataFiles.resolve(folder, file.text())) : null,
            start(kafka.get("start")),
            until,
            until == Until.IDLE ? positive(kafka.get("idle"), "1m") : Duration.ZERO,
            kafka.get("sample").atMost(MOST_SAMPLED).count(1, 10_000),
            share.checked(() -> Require.fraction("a share", share.number(0.01))),
            positive(kafka.get("model_every"), "5m"),
            kafka.get("batch_wait").duration("10s"),
            positive(kafka.get("timeout"), "30s"),
            kafka.get("skip_lost").flag(false)));
  }

  /** Refuses what needs all rows at once, or a second pass over them. */
  static void requireOnePass(Setting job) {
    Setting data = job.get("data");
    Setting train = job.get("train");
    TrainingSections.refuseEpochs(train);
    Setting validation = data.get("validation");
    boolean holdsOut = validation.isPresent() && Cells.number(validation.text()) > 0;
    for (Setting split : List.of(train.get("folds"), data.get("split"), validation)) {
      if (split.equals(validation) ? holdsOut : split.isPresent()) {
        throw split.error(
            "cannot hold rows out of a topic, whose every record is trained on. To validate, name a table in data.validation.");
      }
    }
  }

  /** What messages call it. */
  @Override
  public String toString() {
    return "the topic " + Spelling.quote(name);
  }

  private static Instant start(Setting setting) {
    String text = setting.text("earliest");
    try {
      return switch (text) {
        case "earliest" -> EARLIEST;
        case "latest" -> LATEST;
        default -> Instant.ofEpochMilli(Math.max(0, millisOf(text)));
      };
    } catch (DateTimeException | ArithmeticException e) {
      throw setting.error(
          "must be earliest, latest, or a time with its zone, such as 2030-01-31T06:00Z");
    }
  }

  private static long millisOf(String time) {
    return OffsetDateTime.parse(time).toInstant().toEpochMilli();
  }

  private static Duration positive(Setting setting, String otherwise) {
    Duration time = setting.duration(otherwise);
    if (time.isZero() || time.toMillis() > Integer.MAX_VALUE) {
      throw setting.error("must be above 0, and at most 596h");
    }
    return time;
  }
}
