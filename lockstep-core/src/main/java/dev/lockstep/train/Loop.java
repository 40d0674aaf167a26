package dev.lockstep.train;

import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.internal.BatchReader;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Parameter;
import dev.lockstep.strategy.internal.ReplicaModels;
import dev.lockstep.strategy.internal.ReplicaStep;
import dev.lockstep.tensor.Scope;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The trainer's loop, as each replica runs it. */
final class Loop {
  /** What worker 0 decided between two steps. */
  private record Decision(boolean stop, BitSet frozen) {}

  private final Replica replica;
  private final LoopSettings settings;
  private final Supervisor supervisor;
  private final List<Parameter> parameters;
  private final @Nullable Dataset validation;
  private boolean stopped;
  private long validatedAt = -1;

  Loop(
      Replica replica, LoopSettings settings, Supervisor supervisor, @Nullable Dataset validation) {
    this.replica = replica;
    this.settings = settings;
    this.supervisor = supervisor;
    this.validation = validation;
    parameters = ReplicaModels.distinctParameters(replica.model());
  }

  void run(Dataset train, BatchPlan plan) {
    between(supervisor::start);
    for (int epoch = 0; epoch < settings.epochs() && !stopped; epoch++) {
      try (BatchReader batches = replica.reader(train, plan, epoch)) {
        while (batches.hasNext() && !stopped) {
          ReplicaStep.Result result = replica.stepOn(batches.next(), this::loss);
          between(() -> supervisor.afterStep(result));
          if (settings.validateEvery() > 0 && replica.steps() % settings.validateEvery() == 0) {
            validate();
          }
        }
      }
      validate();
      between(supervisor::afterEpoch);
    }
    between(supervisor::end);
  }

  private Loss loss(Batch batch) {
    return settings.objective().trainingLoss(replica.model(), batch);
  }

  private void validate() {
    Dataset data = validation;
    if (data == null || validatedAt == replica.steps()) {
      return;
    }
    validatedAt = replica.steps();
    long start = System.nanoTime();
    Validation custom = settings.validation();
    Report scores;
    if (custom == null) {
      scores = Evaluation.score(replica, settings.objective(), data, settings.validationPlan(data));
    } else {
      Map<String, Double> values =
          new TreeMap<>(replica.evaluating(() -> custom.validate(replica, data)));
      replica.barrier();
      scores =
          new Report(0, validatedAt, 0, data.size(), (System.nanoTime() - start) / 1e9, values);
    }
    between(() -> supervisor.afterValidation(scores));
  }

  /** Worker 0 does {@code work} while the others wait, and then all follow what it decided. */
  private void between(Runnable work) {
    Optional<Decision> own =
        replica.worker() == 0
            ? Optional.of(replica.during("a listener", () -> decide(work)))
            : Optional.empty();
    Decision decision = replica.gather("the trainer's loop", own).get(0).orElseThrow();
    stopped = decision.stop();
    for (int i = 0; i < parameters.size(); i++) {
      parameters.get(i).frozen(decision.frozen().get(i));
    }
  }

  private Decision decide(Runnable work) {
    try (Scope scope = Scope.open()) {
      work.run();
    }
    // A listener may have run the model in evaluation mode.
    if (!replica.model().isTraining()) {
      replica.model().setTraining(true);
    }
    replica.setLearningRate(supervisor.nextRate());
    BitSet frozen = new BitSet();
    for (int i = 0; i < parameters.size(); i++) {
      frozen.set(i, parameters.get(i).isFrozen());
    }
    return new Decision(supervisor.isStopped(), frozen);
  }
}
