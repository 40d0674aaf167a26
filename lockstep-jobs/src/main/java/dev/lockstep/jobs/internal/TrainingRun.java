package dev.lockstep.jobs.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Json;
import dev.lockstep.jobs.internal.table.Profile;
import dev.lockstep.jobs.internal.table.Staging;
import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.Blueprint;
import dev.lockstep.model.internal.ModelFiles;
import dev.lockstep.model.internal.Target;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Scope;
import dev.lockstep.train.Fit;
import dev.lockstep.train.History;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Takes a job from its file to a saved model. */
public final class TrainingRun {
  private static final int SAMPLED_BATCHES = 100;

  /**
   * What the command line asked for.
   *
   * @param out null for a new folder under {@code runs}
   * @param overrides of the form {@code train.epochs=3}
   */
  public record Request(Path job, @Nullable Path out, boolean overwrite, List<String> overrides) {}

  private TrainingRun() {}

  /** The size of the job's training files. */
  public static long tableBytes(Request request) {
    return Job.read(request.job(), request.overrides()).data().bytes();
  }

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
    Profile profile = staging.profile();
    Target target =
        job.data().target(profile, job.task(), job.architecture().outputs(profile.features()));
    profile.describe(target.label()).forEach(notes);
    Blueprint blueprint = Blueprint.of(job.architecture(), profile.features(), target.label());
    int outputs = blueprint.outputs();
    Trainer.Builder builder =
        job.trainer()
            .model(() -> job.freeze(blueprint.factory().get()))
            .loss(job.scoring().loss(target, outputs))
            .metrics(job.scoring().metrics(target).toArray(Metric[]::new));
    Staging.Staged data = staging.stage(profile, target);

    try (RunFolder folder =
        RunFolder.open(out != null ? out : RunFolder.fresh(request.job()), request.overwrite())) {
      Trainer trainer = builder.listener(folder).listener(progress).build();
      Dataset validation = data.validation();
      try (Fit fit =
          validation == null ? trainer.fit(data.train()) : trainer.fit(data.train(), validation)) {
        save(job, blueprint, fit.model().module(), folder.path());
        compare(fit.history(), new Scorecard(job.scoring(), target, outputs), data, notes);
      }
      return folder.path();
    }
  }

  private static void save(Job job, Blueprint blueprint, Module module, Path folder) {
    ObjectNode description = Json.object();
    description.set("architecture", job.architectureJson());
    description.set("columns", blueprint.features().toJson());
    description.set("label", blueprint.label().toJson());
    description.put("seed", job.seed()).set("job", job.resolved());
    job.architecture().saveCode(module, folder);
    ModelFiles.write(folder, module, description);
  }

  /**
   * Reports the constant predictor on the validation rows or, with none, on a sample of the
   * training rows.
   */
  private static void compare(
      History history, Scorecard card, Staging.Staged data, Consumer<String> notes) {
    Dataset validation = data.validation();
    Dataset rows = validation != null ? validation : data.train();
    BatchPlan plan =
        validation != null
            ? BatchPlan.inOrder(rows.size(), 1024)
            : BatchPlan.shuffled(rows.size(), 1024, 0);
    for (long step = 0;
        step
            < Math.min(plan.stepsPerEpoch(), validation != null ? Long.MAX_VALUE : SAMPLED_BATCHES);
        step++) {
      try (Scope scope = Scope.open()) {
        card.addConstant(rows.read(plan.rows(0, step)).labels().only());
      }
    }
    String prefix = validation != null ? "val_" : "";
    notes.accept(
        card.ofConstant().entrySet().stream()
            .map(
                score ->
                    String.format(
                        Locale.ROOT, "%s%s %.4g", prefix, score.getKey(), score.getValue()))
            .collect(Collectors.joining(", ", "a constant predictor has ", "")));
    Map<String, Double> scores = new HashMap<>();
    history
        .best()
        .orElse(history.last())
        .metrics()
        .forEach(
            (name, value) -> {
              if (name.startsWith(prefix)) {
                scores.put(name.substring(prefix.length()), value);
              }
            });
    card.warning(scores).ifPresent(notes);
  }
}
