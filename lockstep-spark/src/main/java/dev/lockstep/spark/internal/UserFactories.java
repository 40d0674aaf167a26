package dev.lockstep.spark.internal;

import dev.lockstep.jobs.internal.scoring.Head;
import dev.lockstep.jobs.internal.scoring.Scoring;
import dev.lockstep.jobs.internal.training.FittedJob;
import dev.lockstep.jobs.internal.training.MemoryCheck;
import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.networks.Architecture;
import dev.lockstep.model.internal.networks.CustomArchitecture;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Module;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.Schedule;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import dev.lockstep.train.TrainingStep;
import dev.lockstep.train.Validation;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The parts of a training that the user's factories make. Those that are null come from the job.
 */
public record UserFactories(
    @Nullable Part<Module> model,
    @Nullable Part<Optimizer> optimizer,
    @Nullable Part<Schedule> schedule,
    @Nullable Part<LossFunction> loss,
    @Nullable Part<List<? extends Metric>> metrics,
    @Nullable Part<TrainingStep> step,
    @Nullable Part<Validation> validation,
    @Nullable Part<List<? extends Listener>> listeners)
    implements Serializable {
  /** A factory of the user's, with the config that it is called with. */
  public interface Part<T> extends Serializable {
    T create(Features features, List<Label> labels);

    private T create(FittedJob fitted) {
      return create(fitted.spec().features(), fitted.target().labels());
    }
  }

  /** Just enough to build a trained model again. */
  public static UserFactories ofModel(@Nullable Part<Module> model) {
    return new UserFactories(model, null, null, null, null, null, null, null);
  }

  /** Empty if the job describes the model. */
  public Optional<Architecture> architecture() {
    return Optional.ofNullable(model).map(part -> new CustomArchitecture(part::create));
  }

  /** The job's keys that a factory takes the place of. */
  public List<String> replacedKeys() {
    List<String> keys = new ArrayList<>();
    keys.addAll(optimizer == null ? List.of() : List.of("optimizer"));
    keys.addAll(schedule == null ? List.of() : List.of("schedule"));
    keys.addAll(loss == null ? List.of() : List.of("loss"));
    keys.addAll(metrics == null ? List.of() : List.of("metrics"));
    return keys;
  }

  public List<Head> heads(FittedJob fitted) {
    Scoring scoring = fitted.job().scoring();
    ModelSpec spec = fitted.spec();

    return Scoring.heads(
        fitted.target(),
        spec,
        label ->
            loss != null ? loss.create(spec.features(), List.of(label)) : scoring.loss(label, spec),
        label ->
            metrics != null
                ? List.copyOf(metrics.create(spec.features(), List.of(label)))
                : scoring.metrics(fitted.target(), label));
  }

  public Optimizer optimizer(FittedJob fitted) {
    return optimizer == null ? fitted.job().training().optimizer() : optimizer.create(fitted);
  }

  /** The trainer, lacking only its checkpoints. Call it once for a job. */
  public Trainer.Builder trainer(FittedJob fitted, List<Head> heads) {
    // On the driver this comes before staging, and the trained weights end up there.
    new MemoryCheck(fitted).requireWeights();

    Trainer.Builder trainer = fitted.trainer(heads, false);
    if (step != null) {
      trainer.step(step.create(fitted));
    }
    if (step == null || loss != null) {
      heads.forEach(head -> trainer.loss(head.output(), head.loss()));
    }
    if (optimizer != null) {
      trainer.optimizer(optimizer.create(fitted));
    }
    if (schedule != null) {
      trainer.schedule(schedule.create(fitted));
    }
    if (validation != null) {
      trainer.validation(validation.create(fitted));
    }
    if (listeners != null) {
      listeners.create(fitted).forEach(trainer::listener);
    }
    return trainer;
  }
}
