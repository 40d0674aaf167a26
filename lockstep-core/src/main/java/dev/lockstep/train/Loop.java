package dev.lockstep.train;

import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.internal.BatchReader;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Timeline;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.Modes;
import dev.lockstep.strategy.internal.ReplicaModels;
import dev.lockstep.strategy.internal.Step;
import dev.lockstep.strategy.internal.Votes;
import dev.lockstep.tensor.Scope;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The trainer's loop, as each replica runs it. */
final class Loop {
  /** What is trained on and validated on. */
  record Data(
      Dataset train, BatchPlan plan, @Nullable Dataset validation, BatchPlan validationPlan) {}

  /** Where replica 0 left things between two steps. {@code votes} are this rank's alone. */
  private record Decision(
      int votes,
      BitSet frozen,
      Set<String> inEvaluation,
      int epochsDone,
      long epochStart,
      long validatedAt) {}

  private final Replica replica;
  private final LoopSettings settings;
  private final Supervisor supervisor;
  private final Checkpointer checkpointer;
  private final Data data;

  /** Null unless the training data is a stream. */
  private final @Nullable Inflow inflow;

  private final List<Parameter> parameters;
  private final Modes modes;
  private Decision decision = new Decision(0, new BitSet(), Set.of(), 0, 0, -1);

  /** The votes that every rank knows of. */
  private int agreed;

  Loop(
      Replica replica,
      LoopSettings settings,
      Supervisor supervisor,
      Checkpointer checkpointer,
      Data data,
      @Nullable Inflow inflow) {
    this.inflow = inflow;
    this.replica = replica;
    this.settings = settings;
    this.supervisor = supervisor;
    this.checkpointer = checkpointer;
    this.data = data;
    parameters = ReplicaModels.distinctParameters(replica.model());
    modes = new Modes(replica.model());
  }

  void run() {
    between(supervisor::start);
    agree();
    while (hasEpochsLeft() && !Votes.halt(agreed)) {
      epoch(decision.epochsDone());
    }
    if (isSuspended() && (hasEpochsLeft() || replica.steps() > decision.epochStart())) {
      between(() -> supervisor.suspend(replica.during("a checkpoint", checkpointer::suspend)));
    } else {
      between(() -> replica.during("a checkpoint", checkpointer::finish));
      between(supervisor::end);
    }
    replica.barrier();
  }

  private void epoch(int epoch) {
    long first = decision.epochStart();
    validateIfDue();
    if (inflow != null) {
      drain(inflow, first + data.plan().stepsPerEpoch());
    } else {
      try (BatchReader<Batch> batches =
          replica.reader(data.train(), data.plan(), epoch, replica.steps() - first)) {
        while (batches.hasNext() && !Votes.halt(agreed)) {
          step(batches::next, batches::hasNext);
        }
      }
    }
    if (replica.steps() == first) {
      if (inflow != null && inflow.isDrained() && first > 0) {
        between(checkpointer::afterLateEnd);
      }
      return;
    }
    validate();
    if (!isSuspended()) {
      between(supervisor::afterEpoch);
      agree();
      between(() -> checkpointer.afterEpoch(isStopped(), !hasEpochsLeft()));
    }
  }

  private boolean hasEpochsLeft() {
    return decision.epochsDone() < settings.epochs() && (inflow == null || !inflow.isDrained());
  }

  /**
   * Takes a stream's steps up to {@code end}. While it is starved, the ranks still hear of a wish
   * to stop.
   */
  private void drain(Inflow stream, long end) {
    while (!Votes.halt(agreed)
        && replica.steps() < end
        && Timeline.during(Timeline.Phase.DATA, stream::state) != Inflow.State.DRAINED) {
      if (stream.isReady()) {
        step(stream::next, () -> replica.steps() < end);
      } else {
        between(() -> {});
      }
      // Samples that are drawn are gone, so no step may be cancelled: all hear of a vote first.
      agree();
    }
  }

  /** A rank that wants to halt brings its vote and no rows, and then nobody takes the step. */
  private void step(Supplier<Batch> next, BooleanSupplier hasMore) {
    Batch batch =
        Votes.halt(decision.votes()) ? Batch.empty() : Timeline.during(Timeline.Phase.DATA, next);
    Step.Result result =
        replica.stepOn(batch, this::loss, replica.isAlone() ? 0 : decision.votes());
    agreed |= result.votes();
    if (Votes.halt(agreed)) {
      return;
    }
    // A checkpoint waits for what else ends with this step.
    boolean more = hasMore.getAsBoolean();
    boolean validates = settings.validatesAfter(replica.steps());
    if (!more || validates || replica.steps() % settings.logEvery() == 0) {
      replica.settle();
    }
    between(
        () -> {
          supervisor.afterStep(result);
          if (more && !validates) {
            checkpointer.saveIfDue();
          }
        });
    if (validates) {
      validate();
      if (more) {
        between(checkpointer::saveIfDue);
      }
    }
  }

  private Loss loss(Batch batch) {
    return settings.objective().trainingLoss(replica.model(), batch);
  }

  /** For a run that was suspended before, or in the middle of, a validation. */
  private void validateIfDue() {
    if (settings.validatesAfter(replica.steps())) {
      validate();
    }
  }

  private void validate() {
    Dataset rows = data.validation();
    if (rows == null || decision.validatedAt() == replica.steps()) {
      return;
    }
    agree();
    if (isSuspended()) {
      return;
    }
    Validation custom = settings.validation();
    Optional<Report> scores =
        custom != null
            ? Optional.of(Evaluation.custom(replica, custom, rows))
            : Evaluation.score(
                replica,
                settings.objective(),
                rows,
                data.validationPlan(),
                () -> !isStopped() && supervisor.isSuspending());
    if (scores.isPresent()) {
      between(() -> supervisor.afterValidation(scores.get()));
    } else {
      agreed |= Votes.SUSPEND;
    }
  }

  private boolean isStopped() {
    return (agreed & Votes.STOP) != 0;
  }

  /** A run that is to stop anyway is finished instead. */
  private boolean isSuspended() {
    return Votes.halt(agreed) && !isStopped();
  }

  /** Shares the votes where no step is coming to carry them. */
  private void agree() {
    if (!replica.isAlone()) {
      replica
          .peers()
          .gatherByRank("the trainer's loop", new Packet().put(decision.votes()))
          .forEach(votes -> agreed |= (int) votes.whole());
    }
  }

  /** Replica 0 does {@code work} while the others wait, and then all follow what it decided. */
  private void between(Runnable work) {
    decision =
        replica.fromFirst(
            "the trainer's loop",
            () ->
                replica.during(
                    "a listener", () -> Timeline.during(Timeline.Phase.OTHER, () -> decide(work))));
    replica.follow();
    agreed |= replica.isAlone() ? decision.votes() : 0;
    for (int i = 0; i < parameters.size(); i++) {
      parameters.get(i).frozen(decision.frozen().get(i));
    }
    modes.trainExcept(decision.inEvaluation());
  }

  private Decision decide(Runnable work) {
    try (Scope scope = Scope.open()) {
      work.run();
    }
    checkpointer.poll();

    replica.setLearningRate(supervisor.nextRate());
    BitSet frozen = new BitSet();
    for (int i = 0; i < parameters.size(); i++) {
      frozen.set(i, parameters.get(i).isFrozen());
    }
    return new Decision(
        supervisor.votes(),
        frozen,
        modes.inEvaluation(),
        supervisor.epochsDone(),
        supervisor.epochStart(),
        supervisor.validatedAt());
  }
}
