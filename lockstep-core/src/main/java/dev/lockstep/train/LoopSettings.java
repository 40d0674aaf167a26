package dev.lockstep.train;

import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.optim.Schedule;
import java.util.List;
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
    List<Listener> listeners) {

  static final String VALIDATED = "val_";

  BatchPlan trainingPlan(Dataset data, ReplicaSettings replicas) {
    Require.that(data.size() > 0, "the training data has no rows");
    BatchPlan plan =
        shuffle
            ? BatchPlan.shuffled(data.size(), replicas.batchSize(), replicas.seed())
            : BatchPlan.inOrder(data.size(), replicas.batchSize());
    return stepsPerEpoch > 0 ? plan.withStepsPerEpoch(stepsPerEpoch) : plan;
  }

  /** Every row once, in order. */
  BatchPlan wholePlan(Dataset data) {
    Require.that(data.size() > 0, "the data to evaluate has no rows");
    return BatchPlan.inOrder(data.size(), validationBatchSize);
  }

  BatchPlan validationPlan(Dataset data) {
    return validationSteps > 0
        ? wholePlan(data).withStepsPerEpoch(validationSteps)
        : wholePlan(data);
  }

  boolean higherIsBetter(String monitor) {
    return objective.scored().stream()
        .anyMatch(
            each -> monitor.equals(VALIDATED + each.name()) && each.metric().higherIsBetter());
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
