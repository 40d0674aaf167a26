package dev.lockstep.jobs.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.data.Dataset;
import dev.lockstep.jobs.internal.table.Profile;
import dev.lockstep.jobs.internal.table.Staging;
import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.Blueprint;
import dev.lockstep.model.internal.Features;
import dev.lockstep.model.internal.Label;
import dev.lockstep.model.internal.ModelFiles;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Takes a job from its file to a saved model. */
public final class TrainingRun {
  /**
   * What the command line asked for.
   *
   * @param out null for a new folder under {@code runs}
   * @param overrides of the form {@code train.epochs=3}
   */
  public record Request(Path job, @Nullable Path out, boolean overwrite, List<String> overrides) {}

  private TrainingRun() {}

  /**
   * Returns the run folder.
   *
   * @param notes gets lines for the user
   */
  public static Path run(Request request, Consumer<String> notes, Listener progress) {
    Job job = Job.read(request.job(), request.overrides());
    Path out = request.out();
    if (out != null) {
      RunFolder.requireUsable(out, request.overwrite());
    }
    if (job.asksForCheckpoints()) {
      notes.accept(
          "warning: this version writes no checkpoints, so the checkpoint section has no effect");
    }
    Staging staging = new Staging(job.data(), job.seed(), notes);
    Blueprint blueprint = design(job, staging.profile(), notes);
    int outputs =
        job.architecture().outputs(blueprint.features()).orElse(blueprint.label().outputs());
    Trainer.Builder builder =
        job.trainer()
            .model(() -> job.freeze(blueprint.factory().get()))
            .loss(job.scoring().loss(blueprint.label(), outputs))
            .metrics(job.scoring().metrics(blueprint.label()).toArray(Metric[]::new));
    Staging.Staged data = staging.stage(blueprint.features(), blueprint.label());

    try (RunFolder folder =
        RunFolder.open(out != null ? out : RunFolder.fresh(request.job()), request.overwrite())) {
      Trainer trainer = builder.listener(folder).listener(progress).build();
      Dataset validation = data.validation();
      try (Fit fit =
          validation == null ? trainer.fit(data.train()) : trainer.fit(data.train(), validation)) {
        ObjectNode description = blueprint.toJson().put("seed", job.seed());
        description.set("job", job.resolved());
        ModelFiles.write(folder.path(), fit.model().module(), description);
      }
      return folder.path();
    }
  }

  private static Blueprint design(Job job, Profile profile, Consumer<String> notes) {
    Features features = profile.features();
    Label label = profile.labels().fit(job.task(), job.architecture().outputs(features));
    profile.describe(label).forEach(notes);
    return new Blueprint(
        job.architectureJson(), features, label, job.architecture().factory(features, label));
  }
}
