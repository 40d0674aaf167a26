package dev.lockstep.jobs.internal.settings;

import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.networks.Workload;
import dev.lockstep.train.EarlyStopping;
import dev.lockstep.train.Precision;
import dev.lockstep.train.Trainer;

/** A job's {@code train}: how its trainer runs. */
final class TrainSection {
  /** A job that names no number of epochs stops early, or after this many. */
  private static final int MOST_EPOCHS = 100;

  private static final int MOST_PREFETCH = 1024;

  private TrainSection() {}

  /** An {@code automatic} one stops early unless it says otherwise. */
  static void read(Setting train, Trainer.Builder trainer, boolean automatic) {
    trainer
        .epochs(train.get("epochs").count(1, MOST_EPOCHS))
        .batchSize(train.get("batch_size").count(1, Workload.USUAL_BATCH))
        .seed(train.get("seed").whole(0))
        .shuffle(train.get("shuffle").flag(true))
        .accumulation(train.get("accumulation").count(1, 1))
        .precision(train.get("precision").choice(Precision.class, Precision.FP32))
        .logEvery(train.get("log_every").count(1, 100));
    train.get("eager").ifPresent(value -> trainer.eager(value.flag(false)));
    train.get("clip_norm").ifPresent(value -> trainer.clipNorm(value.number()));
    train.get("average_weights").ifPresent(value -> trainer.averageWeights(value.number()));
    train.get("steps_per_epoch").ifPresent(value -> trainer.stepsPerEpoch(value.count(1)));
    train.get("validate_every").ifPresent(value -> trainer.validateEvery(value.count(1)));
    train
        .get("validation_batch_size")
        .ifPresent(value -> trainer.validationBatchSize(value.count(1)));
    train.get("validation_steps").ifPresent(value -> trainer.validationSteps(value.count(1)));
    train
        .get("prefetch")
        .ifPresent(value -> trainer.prefetch(value.atMost(MOST_PREFETCH).count(0)));
    Setting stopping = train.get("early_stopping");
    if (stopping.isMap() || (stopping.isPresent() ? stopping.flag(false) : automatic)) {
      trainer.earlyStopping(stopping.checked(() -> earlyStopping(stopping)));
    }
  }

  private static EarlyStopping earlyStopping(Setting section) {
    return EarlyStopping.on(
            section.option("monitor").text("val_loss"),
            section.option("patience").count(1, Workload.USUAL_PATIENCE))
        .minDelta(section.option("min_delta").number(0));
  }
}
