package dev.lockstep.jobs.internal.settings;

import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.report.Recorder;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.util.List;

/**
 * The sections that say how to train, which a job and a study have in common.
 *
 * @param trainer has all settings but the model, loss and metrics, which depend on the data
 */
public record TrainingSections(
    Trainer.Builder trainer,
    long seed,
    Optimizer optimizer,
    ClusterSection cluster,
    CheckpointSection checkpoint,
    Recorder.Wishes wishes) {

  public static TrainingSections ofStream(Setting root, Path folder, boolean validated) {
    Setting train = root.get("train");
    for (String key : List.of("epochs", "steps_per_epoch", "shuffle")) {
      if (train.has(key)) {
        throw train.get(key).error("means nothing for a stream, which is trained on until it ends");
      }
    }
    return read(root, folder, validated, false);
  }

  /** An {@code automatic} run stops early unless it says otherwise. */
  static TrainingSections read(Setting root, Path folder, boolean validated, boolean automatic) {
    Setting train = root.get("train");
    Trainer.Builder trainer = Trainer.builder();
    Optimizer optimizer = OptimizerSection.read(root.get("optimizer"), trainer);
    Setting schedule = root.get("schedule");
    int batchSize = train.get("batch_size").count(1, TrainSection.BATCH_SIZE);
    trainer.schedule(ScheduleSection.read(schedule, validated, batchSize));
    TrainSection.read(train, trainer, automatic);
    return new TrainingSections(
        trainer,
        train.get("seed").whole(0),
        optimizer,
        ClusterSection.read(root.get("cluster"), trainer),
        CheckpointSection.read(root.get("checkpoint"), folder),
        Recorder.Wishes.read(train));
  }
}
