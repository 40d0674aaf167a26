package dev.lockstep.jobs.internal.training;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.scoring.Head;
import dev.lockstep.jobs.internal.scoring.Scorecard;
import dev.lockstep.jobs.internal.settings.FlatSettings;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.table.Encoders;
import dev.lockstep.jobs.internal.table.Staging;
import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.networks.Architecture;
import dev.lockstep.model.internal.networks.CustomArchitecture;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.Module;
import dev.lockstep.train.History;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** A job whose columns and labels have been fitted, wherever its rows came from. */
public record FittedJob(Job job, Target target, ModelSpec blueprint, Notation notation) {
  public static FittedJob of(Job job, Architecture architecture, Encoders encoders) {
    return new FittedJob(
        job,
        job.data().target(encoders),
        architecture.fit(encoders.features(), encoders.labels()),
        encoders.notation());
  }

  /** The file of first weights, if the job has {@code model.init}. */
  public Optional<Path> firstWeights() {
    return Optional.ofNullable(job.init()).map(init -> init.weightsFor(blueprint));
  }

  /** Checks the job's loss and metrics against the labels. */
  public List<Head> heads() {
    return job.scoring().heads(target, blueprint);
  }

  /** The job's trainer, lacking only its losses and checkpoints. */
  public Trainer.Builder trainer(List<Head> heads) {
    Trainer.Builder trainer = follower(heads);
    firstWeights().ifPresent(trainer::initialWeights);
    return trainer;
  }

  /** As {@link #trainer}, for one that gets its weights from a checkpoint or another process. */
  Trainer.Builder follower(List<Head> heads) {
    Trainer.Builder trainer = job.trainer().model(() -> job.freeze(blueprint.factory().get()));
    heads.forEach(head -> trainer.metrics(head.output(), head.metrics().toArray(Metric[]::new)));
    FlatSettings.ofCheckpoint(job.resolved()).forEach(trainer::mustMatch);
    return trainer;
  }

  /**
   * Tells how a constant predictor does on these rows, and warns if the model does no better.
   * Returns its scores.
   */
  public Map<String, Double> compare(
      List<Head> heads, History history, Staging.Staged data, Consumer<Notice> notes) {
    return new Scorecard(blueprint, heads).compare(history, data, notes);
  }

  public void save(Module module, Path folder) {
    ObjectNode description = Json.object();
    description.set(
        "architecture",
        blueprint.architecture() instanceof CustomArchitecture
            ? Json.object().put("type", ModelSpec.CUSTOM).put("class", module.getClass().getName())
            : job.architectureJson());
    description.setAll(ModelSpec.toJson(blueprint.features(), blueprint.labels()));
    notation.addTo(description).put("seed", job.seed()).set("job", job.resolved());
    blueprint.save(module, description, folder);
  }

  /** A summary of each column and label, by its name. */
  Map<String, String> columns() {
    Map<String, String> all = new LinkedHashMap<>();
    blueprint.features().columns().forEach(column -> all.put(column.name(), column.summary()));
    blueprint.labels().forEach(label -> all.put(label.name(), label.summary()));
    return all;
  }
}
