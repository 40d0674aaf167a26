package dev.lockstep.jobs.internal;

import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.strategy.Compression;
import dev.lockstep.strategy.Strategy;
import dev.lockstep.train.EarlyStopping;
import dev.lockstep.train.Trainer;
import java.util.List;
import java.util.Locale;

/** A job's {@code train} and {@code cluster}: how its trainer runs. */
final class TrainSection {
  /** A job that names no number of epochs stops early, or after this many. */
  private static final int MOST_EPOCHS = 100;

  private static final int PATIENCE = 5;
  static final int BATCH_SIZE = 256;

  private TrainSection() {}

  static void read(Setting train, Trainer.Builder trainer) {
    boolean automatic = !train.get("epochs").isPresent();
    trainer
        .epochs(train.get("epochs").count(1, MOST_EPOCHS))
        .batchSize(train.get("batch_size").count(1, BATCH_SIZE))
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

  /** Returns the strategy. */
  static Strategy readCluster(Setting cluster, Trainer.Builder trainer) {
    String name =
        cluster
            .get("strategy")
            .choice(List.of("collective", "mirrored", "hierarchical", "ess"), "collective");
    Strategy strategy =
        name.equals("ess")
            ? Strategy.HIERARCHICAL
            : Strategy.valueOf(name.toUpperCase(Locale.ROOT));
    trainer
        .strategy(strategy)
        .compression(cluster.get("compression").choice(Compression.class, Compression.NONE));
    cluster
        .get("bucket_mb")
        .ifPresent(
            value ->
                trainer.bucketBytes(
                    (long) Math.ceil(Require.positive("bucket_mb", value.number()) * (1 << 20))));
    cluster.get("replicas").ifPresent(value -> trainer.replicas(value.count(1)));
    cluster.get("threads").ifPresent(value -> trainer.threads(value.count(1)));
    cluster
        .get("step_timeout")
        .ifPresent(value -> trainer.stepTimeout(Durations.parse(value.text())));
    return strategy;
  }

  private static EarlyStopping earlyStopping(Setting section) {
    return EarlyStopping.on(
            section.option("monitor").text("val_loss"),
            section.option("patience").count(1, PATIENCE))
        .minDelta(section.option("min_delta").number(0));
  }
}
