package dev.lockstep.jobs.internal.training;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.importance.WorkBudget;
import dev.lockstep.jobs.internal.scoring.AnswerTally;
import dev.lockstep.jobs.internal.scoring.Head;
import dev.lockstep.jobs.internal.settings.FlatSettings;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.model.internal.networks.CustomArchitecture;
import dev.lockstep.model.internal.networks.FoldAverage;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.Module;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** A job whose columns and labels have been fitted, wherever its rows came from. */
public record FittedJob(Job job, Encoders encoders, ModelSpec spec) {
  /** The most rows that a report is worth running the model on. */
  private static final long REPORTED_HELD_OUT = 100_000;

  private static final long REPORTED_TRAINED = 20_000;

  /** Of rows that cost encoders more than this, it takes fewer. */
  private static final double OPERATIONS_OF_ROW = 4e7;

  private static final long LEAST_REPORTED = 500;

  public static FittedJob of(Job asked, Encoders encoders) {
    Job job = asked.with(encoders.defaults());
    ModelSpec spec = job.architecture().fit(encoders.features(), encoders.labels());
    return new FittedJob(job, encoders, job.thresholds().given(spec));
  }

  public Target target() {
    return job.data().target(encoders);
  }

  /** The file of first weights, if the job has {@code model.init} or a pretrained encoder. */
  public Optional<Path> firstWeights() {
    return job.hasFirstWeights() ? Optional.of(FirstWeights.file(this)) : Optional.empty();
  }

  /** Checks the job's loss and metrics against the labels. */
  public List<Head> heads() {
    return job.scoring().heads(target(), spec);
  }

  /**
   * The job's trainer, lacking only its losses and checkpoints. One that {@code follows} gets its
   * first weights from a checkpoint or another process.
   */
  public Trainer.Builder trainer(List<Head> heads, boolean follows) {
    Trainer.Builder trainer =
        job.training().trainer().model(() -> job.freeze(spec.factory().get()));
    heads.forEach(head -> trainer.metrics(head.output(), head.metrics().toArray(Metric[]::new)));
    FlatSettings.ofCheckpoint(job.resolved()).forEach(trainer::mustMatch);
    if (!follows) {
      firstWeights().ifPresent(trainer::initialWeights);
    }
    return trainer;
  }

  /** An empty tally, for the answers on rows that are {@code heldOut} or were trained on. */
  public AnswerTally tally(boolean heldOut) {
    long most = heldOut ? REPORTED_HELD_OUT : REPORTED_TRAINED;
    double affordable = WorkBudget.ofEncoders((double) most * OPERATIONS_OF_ROW, spec).rows();
    long reported = (long) Math.max(LEAST_REPORTED, Math.min((double) most, affordable));
    return new AnswerTally(
        spec, target(), job.thresholds().choosesAny() ? Long.MAX_VALUE : reported);
  }

  /** With the thresholds that the job chooses from these answers, and so ready to be saved. */
  public FittedJob withThresholds(AnswerTally answers, Consumer<Notice> notes) {
    return new FittedJob(job, encoders, job.thresholds().chosen(spec, answers, notes));
  }

  public void save(Module module, Path folder) {
    ObjectNode description = Json.object();
    description.set(
        "architecture",
        spec.architecture() instanceof CustomArchitecture
            ? CustomArchitecture.describe(module)
            : job.architectureJson());
    description.setAll(ModelSpec.toJson(spec.features(), spec.labels()));
    if (module instanceof FoldAverage average) {
      description.put(FoldAverage.KEY, average.models().size());
    }
    encoders.notation().addTo(description);
    description.put("seed", job.training().seed()).set("job", job.resolved());
    ModelFiles.write(folder, module, description, spec);
  }

  /** A summary of each column and label, by its name. */
  Map<String, String> columns() {
    Map<String, String> all = new LinkedHashMap<>();
    spec.features().columns().forEach(column -> all.put(column.name(), column.summary()));
    spec.labels().forEach(label -> all.put(label.name(), label.summary()));
    return all;
  }
}
