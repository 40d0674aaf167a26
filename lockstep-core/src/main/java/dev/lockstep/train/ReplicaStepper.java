package dev.lockstep.train;

import static java.util.Objects.requireNonNull;

import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Timeline;
import dev.lockstep.internal.TimelineSummary;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.Modes;
import dev.lockstep.strategy.internal.step.StepResult;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.train.internal.Evaluated;
import dev.lockstep.train.internal.Stepper;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongToDoubleFunction;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Has a rank's replicas take the loop's steps. Replica 0 runs the loop, and the others {@link
 * #follow}.
 */
final class ReplicaStepper implements Stepper {
  private static final String PURPOSE = "the trainer's loop";

  /** What all replicas do next, and how the listeners have left the first one's module. */
  private record Command(Consumer<Replica> work, BitSet frozen, Set<String> inEvaluation) {}

  /** One replica's module, as far as listeners may change it. */
  private record Follower(List<Parameter> parameters, Modes modes) {
    static Follower of(Module model) {
      return new Follower(ReplicaModels.distinctParameters(model), new Modes(model));
    }
  }

  private final Replicas replicas;
  private final LoopSettings settings;
  private final BatchSource source;
  private final Objective objective;
  private final @Nullable Dataset validation;
  private final long validationRows;
  private final Follower leader;
  private boolean announced;

  ReplicaStepper(
      Replicas replicas,
      LoopSettings settings,
      BatchSource source,
      @Nullable Dataset validation,
      long validationRows) {
    this.replicas = replicas;
    this.settings = settings;
    this.source = source;
    objective = settings.objective().finishing(source.unfinished());
    this.validation = validation;
    this.validationRows = validationRows;
    leader = Follower.of(replicas.model().module());
  }

  /** It takes one step at most, so the ranks stay together whatever each says to {@code goOn}. */
  @Override
  public int advance(
      long first, long until, int votes, LongToDoubleFunction rate, Predicate<StepResult> goOn) {
    double nextRate = rate.applyAsDouble(first);
    boolean isReported = first + 1 == until || (first + 1) % settings.logEvery() == 0;
    Replica own = command(replica -> step(replica, votes, nextRate, isReported));
    StepResult result = step(own, votes, nextRate, isReported);
    if (own.steps() > first) {
      boolean unused = goOn.test(result);
    }
    return result.votes();
  }

  @Override
  public Optional<Evaluated> validate(BooleanSupplier giveUp) {
    return validate(command(replica -> validate(replica, giveUp)), giveUp);
  }

  @Override
  public int ranks() {
    return replicas.ranks().size();
  }

  @Override
  public List<Notice> news() {
    Optional<String> summary = announced ? Optional.empty() : replicas.first().planner.summary();
    announced |= summary.isPresent();
    return summary.map(line -> List.of(Notice.info(line))).orElse(List.of());
  }

  @Override
  public List<TimelineSummary> timelines(boolean withSpans) {
    return replicas.timelines().gather(withSpans);
  }

  boolean leads(Replica replica) {
    return replica.peers().replica() == 0;
  }

  /** For every replica but the first: does as that one does, until it is dismissed. */
  void follow(Replica replica) {
    Follower own = Follower.of(replica.model());
    for (Optional<Command> next = receive(replica, Optional.empty());
        next.isPresent();
        next = receive(replica, Optional.empty())) {
      adopt(next.get(), replica, own);
      next.get().work().accept(replica);
    }
  }

  void dismissFollowers() {
    receive(replicas.first(), Optional.empty());
  }

  private StepResult step(Replica replica, int votes, double rate, boolean isReported) {
    BatchSource.Next next = Timeline.during(Timeline.Phase.DATA, () -> source.next(replica, votes));
    Batch slice = next.slice();
    if (slice == null) {
      return new StepResult(new LossTotals(), 0, () -> 0, rate, next.votes(), List.of());
    }
    replica.setLearningRate(rate);
    StepResult result =
        replica.stepOn(
            slice,
            rows -> objective.trainingLoss(replica.model(), rows),
            objective.terms(),
            next.votes());
    if (isReported) {
      replica.settle();
    }
    return result;
  }

  private Optional<Evaluated> validate(Replica replica, BooleanSupplier giveUp) {
    Dataset rows = requireNonNull(validation);
    Validation custom = settings.validation();
    return custom != null
        ? Optional.of(Evaluation.custom(replica, custom, rows))
        : Evaluation.score(
            replica, settings.objective(), rows, settings.validationPlan(validationRows), giveUp);
  }

  /**
   * Starts the other replicas on {@code work}, and returns the first, which must now do the same.
   */
  private Replica command(Consumer<Replica> work) {
    BitSet frozen = new BitSet();
    for (int i = 0; i < leader.parameters().size(); i++) {
      frozen.set(i, leader.parameters().get(i).isFrozen());
    }
    Command command = new Command(work, frozen, leader.modes().inEvaluation());
    Replica first = replicas.first();
    receive(first, Optional.of(command));
    adopt(command, first, leader);
    return first;
  }

  /** The first replica's command. */
  private static Optional<Command> receive(Replica replica, Optional<Command> own) {
    return replica.fromFirst(PURPOSE, () -> own);
  }

  private static void adopt(Command command, Replica replica, Follower own) {
    replica.queue().follow();
    for (int i = 0; i < own.parameters().size(); i++) {
      own.parameters().get(i).frozen(command.frozen().get(i));
    }
    own.modes().trainExcept(command.inEvaluation());
  }
}
