package dev.lockstep.jobs.internal.settings;

import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.report.Recorder;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.util.List;

/** The sections that a study has in common with a job: all that say how to train. */
public record StreamSections(
    Trainer.Builder trainer,
    long seed,
    ClusterSection cluster,
    CheckpointSection checkpoint,
    Recorder.Wishes wishes) {

  public static StreamSections read(Setting root, Path folder, boolean validated) {
    Setting train = root.get("train");
    for (String key : List.of("epochs", "steps_per_epoch", "shuffle")) {
      if (train.has(key)) {
        throw train.get(key).error("means nothing for a stream, which is trained on until it ends");
      }
    }
    Trainer.Builder trainer =
        Trainer.builder().optimizer(OptimizerSection.read(root.get("optimizer")));
    trainer.schedule(
        ScheduleSection.read(
            root.get("schedule"),
            validated,
            train.get("batch_size").count(1, TrainSection.BATCH_SIZE)));
    TrainSection.read(train, trainer, false);
    return new StreamSections(
        trainer,
        train.get("seed").whole(0),
        ClusterSection.read(root.get("cluster"), trainer),
        CheckpointSection.read(root.get("checkpoint"), folder),
        Recorder.Wishes.read(train));
  }
}
