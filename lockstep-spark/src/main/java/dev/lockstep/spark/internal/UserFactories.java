package dev.lockstep.spark.internal;

import dev.lockstep.jobs.internal.scoring.Head;
import dev.lockstep.jobs.internal.scoring.Scoring;
import dev.lockstep.jobs.internal.training.FittedJob;
import dev.lockstep.jobs.internal.training.MemoryCheck;
import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.networks.Architecture;
import dev.lockstep.model.internal.networks.CustomArchitecture;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Module;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.Schedule;
import dev.lockstep.spark.Config;
import dev.lockstep.spark.Factory;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import dev.lockstep.train.TrainingStep;
import dev.lockstep.train.Validation;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The parts of a training that the user's factories make. Those that are null come from the job.
 */
public record UserFactories(
    Map<String, Object> config,
    @Nullable Factory<? extends Module> model,
    @Nullable Factory<? extends Optimizer> optimizer,
    @Nullable Factory<? extends Schedule> schedule,
    @Nullable Factory<? extends LossFunction> loss,
    @Nullable Factory<? extends List<? extends Metric>> metrics,
    @Nullable Factory<? extends TrainingStep> step,
    @Nullable Factory<? extends Validation> validation,
    @Nullable Factory<? extends List<? extends Listener>> listeners)
    implements Serializable {

  /** Just enough to build a trained model again. */
  public static UserFactories ofModel(
      Map<String, Object> config, @Nullable Factory<? extends Module> model) {
    return new UserFactories(config, model, null, null, null, null, null, null, null);
  }

  /** Empty if the job describes the model. */
  Optional<Architecture> architecture() {
    return Optional.ofNullable(model)
        .map(
            factory ->
                new CustomArchitecture(
                    (features, labels) ->
                        factory.create(new FittedConfig(config, features, labels))));
  }

  /** The job's keys that a factory takes the place of. */
  List<String> replacedKeys() {
    List<String> keys = new ArrayList<>();
    BiConsumer<String, @Nullable Object> note =
        (key, factory) -> Optional.ofNullable(factory).ifPresent(given -> keys.add(key));
    note.accept("optimizer", optimizer);
    note.accept("schedule", schedule);
    note.accept("loss", loss);
    note.accept("metrics", metrics);
    return keys;
  }

  List<Head> heads(FittedJob fitted) {
    Scoring scoring = fitted.job().scoring();
    ModelSpec blueprint = fitted.blueprint();
    Function<Label, Config> configOf =
        label -> new FittedConfig(config, blueprint.features(), List.of(label));
    return Scoring.heads(
        fitted.target(),
        label ->
            loss != null
                ? loss.create(configOf.apply(label))
                : scoring.loss(label, blueprint.outputs(label)),
        label ->
            metrics != null
                ? List.copyOf(metrics.create(configOf.apply(label)))
                : scoring.metrics(fitted.target(), label));
  }

  Optimizer optimizer(FittedJob fitted) {
    return optimizer == null ? fitted.job().optimizer() : optimizer.create(configOf(fitted));
  }

  /** The trainer, lacking only its checkpoints. Call it once for a job. */
  Trainer.Builder trainer(FittedJob fitted, List<Head> heads) {
    // On the driver this comes before staging, and the trained weights end up there.
    new MemoryCheck(fitted).requireWeights();
    Config fittedConfig = configOf(fitted);
    Trainer.Builder trainer = fitted.trainer(heads);
    if (step != null) {
      trainer.step(step.create(fittedConfig));
    }
    if (step == null || loss != null) {
      heads.forEach(head -> trainer.loss(head.output(), head.loss()));
    }
    if (optimizer != null) {
      trainer.optimizer(optimizer.create(fittedConfig));
    }
    if (schedule != null) {
      trainer.schedule(schedule.create(fittedConfig));
    }
    if (validation != null) {
      trainer.validation(validation.create(fittedConfig));
    }
    if (listeners != null) {
      listeners.create(fittedConfig).forEach(trainer::listener);
    }
    return trainer;
  }

  private Config configOf(FittedJob fitted) {
    return new FittedConfig(config, fitted.blueprint().features(), fitted.target().labels());
  }
}
