package dev.lockstep.train;

import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.MetricNames;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.metrics.internal.OutputMetric;
import dev.lockstep.optim.Schedule;
import dev.lockstep.train.internal.Evaluated;
import dev.lockstep.train.internal.SampleStream;
import dev.lockstep.train.internal.checkpoint.CheckpointSettings;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * What a trainer's loop does. A count of 0 means "not set".
 *
 * @param validationSteps how many batches a validation has
 */
record LoopSettings(
    Objective objective,
    Schedule schedule,
    int epochs,
    boolean shuffle,
    long stepsPerEpoch,
    int logEvery,
    long validateEvery,
    int validationBatchSize,
    long validationSteps,
    @Nullable Validation validation,
    @Nullable EarlyStopping earlyStopping,
    @Nullable CheckpointSettings checkpoints,
    List<Listener> listeners,
    boolean isStream) {

  private static final String VALIDATED = Evaluated.VALIDATED;

  BatchPlan trainingPlan(long rows, ReplicaSettings replicas) {
    Require.that(rows > 0, "the training data has no rows");
    BatchPlan plan =
        shuffle
            ? BatchPlan.shuffled(rows, replicas.batchSize(), replicas.seed())
            : BatchPlan.inOrder(rows, replicas.batchSize());
    return stepsPerEpoch > 0 ? plan.withStepsPerEpoch(stepsPerEpoch) : plan;
  }

  /** Every row once, in order. */
  BatchPlan wholePlan(long rows) {
    Require.that(rows > 0, "the data to evaluate has no rows");
    return BatchPlan.inOrder(rows, validationBatchSize);
  }

  BatchPlan validationPlan(long rows) {
    return validationSteps > 0
        ? wholePlan(rows).withStepsPerEpoch(validationSteps)
        : wholePlan(rows);
  }

  /** What a resumed run must have in common with its checkpoint. */
  Map<String, String> lastingFacts(String train, Optional<String> validated) {
    Map<String, String> facts = new LinkedHashMap<>();
    facts.put("the training data", train);
    validated.ifPresent(data -> facts.put("the validation data", data));
    facts.put("shuffle", Boolean.toString(shuffle));
    facts.put(
        isStream ? "validate_every" : "steps_per_epoch",
        stepsPerEpoch == 0 ? "not set" : Long.toString(stepsPerEpoch));
    facts.put(
        "what early stopping watches", earlyStopping == null ? "nothing" : earlyStopping.monitor);
    facts.put("the schedule's state", Spelling.count(schedule.state().length, "number"));
    return facts;
  }

  /** What the ranks must have in common besides. */
  Map<String, String> passingFacts() {
    Map<String, String> facts = new LinkedHashMap<>();
    facts.put("epochs", Integer.toString(epochs));
    facts.put("validate_every", Long.toString(validateEvery));
    facts.put("validation_batch_size", Integer.toString(validationBatchSize));
    facts.put("validation_steps", Long.toString(validationSteps));
    facts.put(
        "the list of metrics",
        objective.scored().stream().map(OutputMetric::name).toList().toString());
    facts.put("checkpointing", checkpoints == null ? "off" : "on");
    return facts;
  }

  /** These, or those of a stream if that is what the data stands for. */
  LoopSettings on(Dataset train) {
    return train instanceof SampleStream ? forStream() : this;
  }

  LoopSettings forStream() {
    return new LoopSettings(
        objective,
        schedule,
        Integer.MAX_VALUE,
        false,
        validateEvery > 0 ? validateEvery : 1000,
        logEvery,
        0,
        validationBatchSize,
        validationSteps,
        validation,
        earlyStopping,
        checkpoints,
        listeners,
        true);
  }

  boolean validatesAfter(long step) {
    return validateEvery > 0 && step > 0 && step % validateEvery == 0;
  }

  boolean higherIsBetter(String monitor) {
    return objective.scored().stream()
        .filter(each -> monitor.equals(VALIDATED + each.name()))
        .map(each -> each.metric().higherIsBetter())
        .findFirst()
        .orElseGet(() -> MetricNames.higherIsBetter(monitor));
  }

  /** Fails now, not an epoch later, if something waits for a value that will never come. */
  void checkMonitors(boolean validated) {
    Require.that(
        validated || (validateEvery == 0 && earlyStopping == null),
        "early stopping and validate_every need validation data");
    Set<String> known = new TreeSet<>(Set.of("val_loss"));
    objective.scored().forEach(each -> known.add(VALIDATED + each.name()));
    Set<String> monitors = new TreeSet<>(schedule.monitored());
    monitors.removeIf(name -> name.equals("loss") || name.startsWith("loss_"));
    if (earlyStopping != null) {
      monitors.add(earlyStopping.monitor);
    }
    for (String name : monitors) {
      Require.that(
          validated || !name.startsWith(VALIDATED),
          "monitoring " + name + " needs validation data");
      Require.that(
          known.contains(name) || name.startsWith(validation == null ? "val_loss_" : VALIDATED),
          "cannot monitor " + Spelling.quote(name) + ". " + Spelling.hint(name, known));
    }
  }
}
