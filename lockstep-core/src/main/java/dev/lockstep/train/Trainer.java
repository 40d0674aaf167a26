package dev.lockstep.train;

import static java.util.Objects.requireNonNull;

import dev.lockstep.comm.internal.EmbeddedRank;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.StreamBuffer;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.metrics.Metric;
import dev.lockstep.metrics.internal.OutputMetric;
import dev.lockstep.model.Model;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.optim.Schedule;
import dev.lockstep.optim.Schedules;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import dev.lockstep.train.internal.TrainerParts;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Trains, evaluates and runs a model on all cores, and with all ranks that a launcher has started.
 * Immutable: each {@link #fit} starts afresh, or from a checkpoint.
 *
 * <pre>{@code
 * Trainer trainer = Trainer.builder()
 *     .model(() -> Sequential.of(new Linear(784, 256), new ReLU(), new Linear(256, 10)))
 *     .loss(Losses.crossEntropy())
 *     .metrics(Metrics.accuracy())
 *     .epochs(5)
 *     .build();
 * try (Fit fit = trainer.fit(train, validation)) {
 *   fit.model().save(Path.of("run"));
 * }
 * }</pre>
 */
public final class Trainer extends TrainerParts.Whole<Fit> {
  private final ReplicaSettings replicaSettings;
  private final LoopSettings settings;

  private Trainer(ReplicaSettings replicaSettings, LoopSettings settings) {
    super(
        (train, validation) ->
            new ServerParts(replicaSettings, settings.on(train), train, validation));
    this.replicaSettings = replicaSettings;
    this.settings = settings;
  }

  public static Builder builder() {
    return new Builder();
  }

  public Fit fit(Dataset train) {
    return train(train, null);
  }

  public Fit fit(Dataset train, Dataset validation) {

    return train(train, validation);
  }

  /**
   * Trains until every rank's buffer has ended and is drained, and then ends this one. An epoch is
   * the steps of {@link Builder#validateEvery}, by default 1,000, and {@link Builder#epochs} is not
   * used. The buffers are part of a checkpoint.
   */
  public Fit fit(StreamBuffer train) {
    return stream(train, null);
  }

  /** As {@link #fit(StreamBuffer)}, with a validation after each epoch. */
  public Fit fit(StreamBuffer train, Dataset validation) {
    return stream(train, validation);
  }

  /**
   * The loss and metrics over every row once. The model must be like this trainer's. It takes no
   * other rank, unless the data is partitioned: then all must call it.
   */
  public Report evaluate(Model model, Dataset data) {
    Group ranks = data.isPartition() ? replicaSettings.join() : Group.alone();
    try (Group owned = ranks.equals(replicaSettings.group()) ? null : ranks) {
      return ranks.guard(() -> evaluate(model, data, ranks));
    }
  }

  /** The outputs for all rows, in their order, in the current scope. Labels are not needed. */
  public Tensors predict(Model model, Dataset data) {
    BatchPlan plan = settings.wholePlan(data.size());
    Map<Long, Tensors> slices = new ConcurrentSkipListMap<>();
    try (Replicas replicas = new Replicas(replicaSettings, model.module(), Group.alone(), true)) {
      replicas.runOnAll(replica -> replica.evaluating(() -> predict(replica, data, plan, slices)));
      Map<String, Tensor> joined = new LinkedHashMap<>();
      for (String name : slices.values().iterator().next().asMap().keySet()) {
        joined.put(
            name, Tensor.cat(slices.values().stream().map(slice -> slice.get(name)).toList(), 0));
      }
      return Tensors.of(joined);
    } finally {
      slices.values().forEach(slice -> slice.asMap().values().forEach(Tensor::close));
    }
  }

  private Fit train(Dataset train, @Nullable Dataset validation) {
    LoopSettings loop = settings.on(train);
    loop.checkMonitors(validation != null);
    return new FitRun(replicaSettings, loop, validation).onDataset(train);
  }

  private Fit stream(StreamBuffer buffer, @Nullable Dataset validation) {
    try {
      LoopSettings endless = settings.forStream();
      endless.checkMonitors(validation != null);
      return new FitRun(replicaSettings, endless, validation).onStream(Samples.of(buffer));
    } finally {
      buffer.end();
    }
  }

  private Report evaluate(Model model, Dataset given, Group group) {
    Dataset data = model.classes().isEmpty() ? given : given.withClasses(model.classes());
    BatchPlan plan = settings.wholePlan(RowCounts.total(data, group));
    AtomicReference<Report> report = new AtomicReference<>();
    try (Replicas replicas = new Replicas(replicaSettings, model.module(), group, false)) {
      replicas.runOnAll(replica -> report.set(replica.evaluate(settings.objective(), data, plan)));
    }
    return requireNonNull(report.get());
  }

  private static Listener progressOf(Consumer<Notice> out) {
    return new ProgressLines(
        line -> out.accept(Notice.info(line)), line -> out.accept(Notice.warning(line)));
  }

  /** Collects a trainer's settings. Each is checked as it is given. */
  public static final class Builder extends ReplicaOptions<Builder> {
    private final Map<String, LossFunction> losses = new LinkedHashMap<>();
    private final Map<String, List<Metric>> metrics = new LinkedHashMap<>();
    private final List<Listener> listeners = new ArrayList<>();
    private @Nullable TrainingStep step;
    private Schedule schedule = Schedules.constant();
    private int epochs = 1;
    private boolean shuffle = true;
    private long stepsPerEpoch;
    private int logEvery = 100;
    private long validateEvery;
    private int validationBatchSize;
    private long validationSteps;
    private @Nullable Validation validation;
    private @Nullable EarlyStopping earlyStopping;

    private @Nullable Checkpoints checkpoints;

    private Builder() {}

    /** For a model with one output. It is added to any loss that the model computes itself. */
    public Builder loss(LossFunction loss) {
      return loss(Objective.ONLY, loss);
    }

    /** Compares the output of this name with the labels of this name. All losses are added. */
    public Builder loss(String output, LossFunction loss) {
      losses.put(output, loss);
      return this;
    }

    /** For a model with one output. They are computed at each validation. */
    public Builder metrics(Metric... metrics) {
      return metrics(Objective.ONLY, metrics);
    }

    /** For the output and labels of this name; reported as {@code val_OUTPUT_METRIC}. */
    public Builder metrics(String output, Metric... metrics) {
      this.metrics.put(output, List.of(metrics));
      return this;
    }

    /** In place of {@link #loss}. */
    public Builder step(TrainingStep step) {
      this.step = step;
      return this;
    }

    public Builder schedule(Schedule schedule) {
      this.schedule = schedule;
      return this;
    }

    /** By default 1. */
    public Builder epochs(int epochs) {
      this.epochs = Require.positive("epochs", epochs);
      return this;
    }

    /** By default each epoch has a new order. False is the dataset's own. */
    public Builder shuffle(boolean shuffle) {
      this.shuffle = shuffle;
      return this;
    }

    /** See {@link BatchPlan#withStepsPerEpoch}. By default an epoch uses every row once. */
    public Builder stepsPerEpoch(long steps) {
      this.stepsPerEpoch = Require.atLeast("steps_per_epoch", steps, 1);
      return this;
    }

    /** How often the loss and the time per step go to SLF4J and the listeners. By default 100. */
    public Builder logEvery(int steps) {
      this.logEvery = Require.positive("log_every", steps);
      return this;
    }

    /** Validates every so many steps, as well as at the end of each epoch. */
    public Builder validateEvery(long steps) {
      this.validateEvery = Require.atLeast("validate_every", steps, 1);
      return this;
    }

    /** The global batch of validation, evaluation and prediction. By default that of training. */
    public Builder validationBatchSize(int rows) {
      this.validationBatchSize = Require.positive("validation_batch_size", rows);
      return this;
    }

    /** Validates on the first so many batches; short data starts again. */
    public Builder validationSteps(long batches) {
      this.validationSteps = Require.atLeast("validation_steps", batches, 1);
      return this;
    }

    public Builder validation(Validation validation) {
      this.validation = validation;
      return this;
    }

    public Builder earlyStopping(EarlyStopping earlyStopping) {
      this.earlyStopping = earlyStopping;
      return this;
    }

    /**
     * Forgets {@link #earlyStopping} and {@link #validateEvery}, for a run that another validates.
     */
    public Builder withoutValidation() {
      earlyStopping = null;
      validateEvery = 0;
      return this;
    }

    /** By default there are none. */
    public Builder checkpoints(Checkpoints checkpoints) {
      this.checkpoints = checkpoints;
      return this;
    }

    /** Adds a listener. They are called in the order that they were added. */
    public Builder listener(Listener listener) {
      listeners.add(listener);
      return this;
    }

    public Trainer build() {
      ReplicaSettings replicas = replicaSettings();
      Require.that(
          step == null || losses.isEmpty(),
          "a custom step computes the loss itself: give step(...) or loss(...), not both");
      Objective objective =
          new Objective(step, new LinkedHashMap<>(losses), new LinkedHashMap<>(metrics));
      Set<String> names = new HashSet<>(Set.of("loss"));
      for (OutputMetric each : objective.scored()) {
        Require.that(names.add(each.name()), "two values are named " + Spelling.quote(each.name()));
      }
      int evaluationBatch = validationBatchSize > 0 ? validationBatchSize : replicas.batchSize();
      List<Listener> all = new ArrayList<>(listeners);
      EmbeddedRank.ofThread().ifPresent(rank -> all.add(progressOf(rank.lines())));
      return new Trainer(
          replicas,
          new LoopSettings(
              objective,
              schedule,
              epochs,
              shuffle,
              stepsPerEpoch,
              logEvery,
              validateEvery,
              evaluationBatch,
              validationSteps,
              validation,
              earlyStopping,
              checkpoints == null ? null : checkpoints.settings,
              all,
              false));
    }
  }

  /** Keeps the outputs of this worker's slices, by their place in the data. */
  private static boolean predict(
      Replica replica, Dataset data, BatchPlan plan, Map<Long, Tensors> slices) {
    ObjLongConsumer<Batch> keep =
        (batch, step) -> {
          Tensors outputs =
              replica
                  .planner
                  .infer(batch.inputs())
                  .orElseGet(() -> replica.model().forward(batch.inputs()));
          slices.put(
              step * replica.workers() + replica.worker(),
              outputs.map(output -> DeviceTensors.toHost(output.detach()).keep()));
        };
    return Evaluation.forEachBatch(replica, data, plan, () -> false, keep);
  }
}
