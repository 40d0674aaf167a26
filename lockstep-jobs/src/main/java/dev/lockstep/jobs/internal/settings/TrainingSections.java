package dev.lockstep.jobs.internal.settings;

import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.report.Recorder;
import dev.lockstep.model.internal.networks.Workload;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;

/**
 * The sections that say how to train, which a job and a study have in common.
 *
 * @param trainers makes a new {@link #trainer}
 */
public record TrainingSections(
    Supplier<Trainer.Builder> trainers,
    long seed,
    Optimizer optimizer,
    ClusterSection cluster,
    CheckpointSection checkpoint,
    Recorder.Wishes wishes) {

  /** A new one, with all settings but the model, loss and metrics, which depend on the data. */
  public Trainer.Builder trainer() {
    return trainers.get();
  }

  public static TrainingSections ofStream(Setting root, Path folder, boolean validated) {
    refuseEpochs(root.get("train"));
    return read(root, folder, validated, false);
  }

  static void refuseEpochs(Setting train) {
    for (String key : List.of("epochs", "steps_per_epoch", "shuffle")) {
      if (train.has(key)) {
        throw train.get(key).error("means nothing for a stream, which is trained on until it ends");
      }
    }
  }

  /** An {@code automatic} run stops early unless it says otherwise. */
  static TrainingSections read(Setting root, Path folder, boolean validated, boolean automatic) {
    return read(root, folder, validated, automatic, Trainer.builder());
  }

  private static TrainingSections read(
      Setting root, Path folder, boolean validated, boolean automatic, Trainer.Builder trainer) {
    Setting train = root.get("train");
    Optimizer optimizer = OptimizerSection.read(root.get("optimizer"), trainer);
    Setting schedule = root.get("schedule");
    int batchSize = train.get("batch_size").count(1, Workload.USUAL_BATCH);
    trainer.schedule(ScheduleSection.read(schedule, validated, batchSize));
    TrainSection.read(train, trainer, automatic);
    Supplier<Trainer.Builder> trainers =
        () -> {
          Trainer.Builder another = Trainer.builder();
          read(root, folder, validated, automatic, another);
          return another;
        };
    return new TrainingSections(
        trainers,
        train.get("seed").whole(0),
        optimizer,
        ClusterSection.read(root.get("cluster"), trainer),
        CheckpointSection.read(root.get("checkpoint"), folder),
        Recorder.Wishes.read(train));
  }
}
