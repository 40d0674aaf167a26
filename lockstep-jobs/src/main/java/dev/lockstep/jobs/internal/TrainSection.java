package dev.lockstep.jobs.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.train.EarlyStopping;
import dev.lockstep.train.Trainer;
import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A job's {@code train}, {@code cluster} and {@code checkpoint}: how its trainer runs. */
final class TrainSection {
  /** A job that names no number of epochs stops early, or after this many. */
  private static final int MOST_EPOCHS = 100;

  private static final int PATIENCE = 5;
  private static final Pattern DURATION =
      Pattern.compile("(\\d{1,9}(?:\\.\\d{1,9})?) ?(ms|s|m|h|)");

  private TrainSection() {}

  static void read(Setting train, Trainer.Builder trainer) {
    boolean automatic = !train.get("epochs").isPresent();
    trainer
        .epochs(train.get("epochs").count(1, MOST_EPOCHS))
        .batchSize(train.get("batch_size").count(1, 256))
        .seed(train.get("seed").whole(0))
        .shuffle(train.get("shuffle").flag(true))
        .accumulation(train.get("accumulation").count(1, 1))
        .logEvery(train.get("log_every").count(1, 100));
    train.get("clip_norm").ifPresent(value -> trainer.clipNorm(value.number()));
    train.get("steps_per_epoch").ifPresent(value -> trainer.stepsPerEpoch(value.count(1)));
    train.get("validate_every").ifPresent(value -> trainer.validateEvery(value.count(1)));
    train
        .get("validation_batch_size")
        .ifPresent(value -> trainer.validationBatchSize(value.count(1)));
    train.get("validation_steps").ifPresent(value -> trainer.validationSteps(value.count(1)));
    train.get("prefetch").ifPresent(value -> trainer.prefetch(value.count(0)));
    Setting stopping = train.get("early_stopping");
    if (stopping.isMap() || (stopping.isPresent() ? stopping.flag(false) : automatic)) {
      trainer.earlyStopping(stopping.checked(() -> earlyStopping(stopping)));
    }
  }

  static void readCluster(Setting cluster, Trainer.Builder trainer) {
    // In one process the two are the same.
    cluster.get("strategy").choice(List.of("collective", "mirrored"), "collective");
    cluster.get("replicas").ifPresent(value -> trainer.replicas(value.count(1)));
    cluster.get("threads").ifPresent(value -> trainer.threads(value.count(1)));
    cluster.get("step_timeout").ifPresent(value -> trainer.stepTimeout(duration(value.text())));
  }

  /** Whether the job asks for checkpoints. */
  static boolean readCheckpoint(Setting checkpoint) {
    checkpoint.get("every_steps").ifPresent(value -> value.count(1));
    checkpoint.get("keep").ifPresent(value -> value.count(1));
    return checkpoint.isPresent() && checkpoint.get("enabled").flag(true);
  }

  private static EarlyStopping earlyStopping(Setting section) {
    return EarlyStopping.on(
            section.option("monitor").text("val_loss"),
            section.option("patience").count(1, PATIENCE))
        .minDelta(section.option("min_delta").number(0));
  }

  private static Duration duration(String text) {
    Matcher parts = DURATION.matcher(text);
    Require.that(
        parts.matches(), Spelling.quote(text) + " is not a duration, such as 90s, 10m or 2h");
    double unit =
        switch (parts.group(2)) {
          case "ms" -> 1;
          case "m" -> 60_000;
          case "h" -> 3_600_000;
          default -> 1000;
        };
    return Duration.ofMillis(Math.round(Double.parseDouble(parts.group(1)) * unit));
  }
}
