package dev.lockstep.train;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Seeds;
import dev.lockstep.internal.Timeline;
import dev.lockstep.metrics.Metric;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.nn.internal.Modes;
import dev.lockstep.nn.internal.Planner;
import dev.lockstep.strategy.internal.reduce.DeviceQueue;
import dev.lockstep.strategy.internal.reduce.StepHeader;
import dev.lockstep.strategy.internal.reduce.Votes;
import dev.lockstep.strategy.internal.step.MicroBatch;
import dev.lockstep.strategy.internal.step.StepResult;
import dev.lockstep.strategy.internal.step.TrainStep;
import dev.lockstep.strategy.internal.threads.ReplicaThreads;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ThreadContext;
import dev.lockstep.tensor.internal.ThreadRandom;
import dev.lockstep.train.internal.Evaluated;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One worker, inside {@link Replicas#run}. Use it on its own thread only. Steps and collectives
 * return once all workers have made the same call.
 *
 * <p>Each step frees the tensors that this thread has made since the one before. Call {@link
 * Tensor#keep} on those that must live longer.
 */
public final class Replica {
  final SliceReaders slices;
  final Planner planner;
  private final Replicas replicas;
  private final ReplicaSettings settings;
  private final ReplicaThreads threads;
  private final Workers workers;
  private final Module model;
  private final Modes modes;
  private final @Nullable UserCheckpoints checkpoints;
  private final @Nullable TrainStep update;
  private final long firstStep;
  private @Nullable Scope stepScope;
  private @Nullable BufferUpdates bufferUpdates;
  private double learningRate;
  private volatile long steps;
  private volatile OptionalLong firstSkipped = OptionalLong.empty();
  private volatile @Nullable String activity;

  /** {@code update} is null for replicas that only evaluate. */
  Replica(
      Replicas replicas,
      ReplicaThreads threads,
      Workers workers,
      Module model,
      Planner planner,
      @Nullable TrainStep update,
      long steps) {
    this.replicas = replicas;
    this.threads = threads;
    this.workers = workers;
    this.model = model;
    this.planner = planner;
    settings = replicas.settings();
    checkpoints = replicas.checkpoints();
    modes = new Modes(model);
    this.update = update;
    slices =
        new SliceReaders(
            settings, threads, workers, update == null ? DeviceQueue.NONE : update.queue());
    this.steps = steps;
    firstStep = steps;
    learningRate = settings.optimizer().learningRate();
  }

  /** This worker's number among the replicas of all ranks, from 0. */
  public int worker() {
    return workers.worker();
  }

  public int workers() {
    return workers.count();
  }

  /**
   * This replica's own module, on the shared weights. It is in training mode, but for the parts
   * that you have put in evaluation mode.
   */
  public Module model() {
    return model;
  }

  /** How many steps have been taken, those before a resume included. */
  public long steps() {
    return steps;
  }

  /**
   * The epoch that a resumed loop was reading with {@link #batches}, and should go on with. It is 0
   * in every other {@link Replicas#run}.
   */
  public long epoch() {
    return checkpoints == null ? 0 : checkpoints.epoch(this);
  }

  /** That of the next step. A checkpoint holds it. */
  public double learningRate() {
    return learningRate;
  }

  /** For the steps that follow. Worker 0's value counts. */
  public void setLearningRate(double learningRate) {
    this.learningRate = Require.notNegative("the learning rate", learningRate);
  }

  /** This worker's slices of one shuffled epoch, with the builder's batch size and seed. */
  public Iterable<Batch> batches(Dataset data, long epoch) {
    return batches(
        data,
        BatchPlan.shuffled(slices.rowsOf(data), settings.batchSize(), settings.seed()),
        epoch);
  }

  /**
   * This worker's slice of each batch of an epoch. It may have no rows, and lives until the next.
   * After a resume, the batches that the checkpoint had trained on are left out.
   */
  public Iterable<Batch> batches(Dataset data, BatchPlan plan, long epoch) {
    return () -> {
      Dataset numbered =
          replicas
              .classes()
              .forTraining(data, own -> peers().gatherByRank(ClassNames.PURPOSE, own));
      LongFunction<Iterator<Batch>> open =
          first -> slices.epochReader(numbered, plan, epoch, first);
      return checkpoints == null || activity != null
          ? open.apply(0)
          : checkpoints.batches(this, data, plan, epoch, open);
    };
  }

  /**
   * Takes one step with all other workers. The only writer of the weights. If the loss or its
   * gradient is not finite, it throws and leaves them as they were.
   *
   * @param loss this worker's, or {@link Loss#none} if it has no rows
   * @return the report of the global batch, with 0 rows since it has seen none
   */
  public Report step(Loss loss) {
    return reported(() -> step(List.of(() -> MicroBatch.of(loss)), 0, 0));
  }

  /** As {@link #step(Loss)}, but splits the batch into micro-batches, and copes with no rows. */
  public Report step(Batch batch, Function<Batch, Loss> loss) {
    return reported(() -> stepOn(batch, loss, null, 0));
  }

  /**
   * Saves a checkpoint now, and returns once it is durable. After an epoch's last batch, that epoch
   * then counts as done. All workers call it together.
   */
  public void checkpoint() {
    requireCheckpoints().saveNow(this);
  }

  /**
   * Has later checkpoints hold this for your loop, such as its best score. All workers call it
   * together, and worker 0's is saved.
   */
  public void setState(byte[] state) {
    UserCheckpoints own = requireCheckpoints();
    whileOthersWait("setState", () -> own.setState(state));
  }

  /** What was last given to {@link #setState}, also before a resume; empty if nothing was. */
  public byte[] state() {
    return requireCheckpoints().state();
  }

  /** Adds up all workers' values, element by element, in worker order. */
  public double[] sum(double... values) {
    double[] total = new double[values.length];
    for (Packet.Reader part :
        peers().gather("sum of " + values.length + " values", new Packet().put(values))) {
      double[] each = part.numbers();
      Arrays.setAll(total, i -> total[i] + each[i]);
    }
    return total;
  }

  /** Every worker's values, in worker order. Their lengths may differ. */
  public List<double[]> allGather(double... values) {
    return peers().gather("allGather", new Packet().put(values)).stream()
        .map(Packet.Reader::numbers)
        .toList();
  }

  public void barrier() {
    peers().gather("barrier", new Packet());
  }

  /**
   * Scores the model as it is now, or the average of its weights if one is kept, with all workers,
   * on every row once.
   */
  public Report evaluate(Dataset data, LossFunction loss, Metric... metrics) {
    Objective objective =
        new Objective(null, Map.of(Objective.ONLY, loss), Map.of(Objective.ONLY, List.of(metrics)));
    BatchPlan plan = BatchPlan.inOrder(slices.rowsOf(data), settings.batchSize());
    Dataset scored = replicas.classes().forScoring(data);
    // Within a trainer's validation the average is shown already.
    boolean swaps = activity == null && settings.average().isKept();
    if (swaps) {
      whileOthersWait("evaluation", () -> replicas.weights.showAverage(true));
    }
    Report report = evaluate(objective, scored, plan);
    if (swaps) {
      whileOthersWait("evaluation", () -> replicas.weights.showAverage(false));
    }
    return report;
  }

  Report evaluate(Objective objective, Dataset data, BatchPlan plan) {
    long start = System.nanoTime();
    Evaluated scores = Evaluation.score(this, objective, data, plan, () -> false).orElseThrow();
    return Report.of(0, steps, scores, scores.values(), start);
  }

  /** First on this replica's thread. */
  void enter() {
    Gpus.enter(replicas.weights.hardware.chosen().place(workers.replica()));
    replicas.timelines().attach(workers.replica());
    threads.describe(workers.replica(), () -> place(steps));
    stepScope = Scope.open();
    bufferUpdates = BufferUpdates.collect();
    ThreadContext.current().sumOverWorkers =
        workers.count() > 1 && update != null ? workers::sharedSum : null;
    modes.resumeTraining();
    seedStep(0);
  }

  /** Last on that thread. */
  void leave() {
    Optional.ofNullable(stepScope).ifPresent(Scope::close);
    slices.close();
    firstSkipped = queue().finish();
  }

  /** After a run: {@link #steps}, less those that a GPU has skipped as not finite. */
  long stepsApplied() {
    return firstSkipped.orElse(steps + 1) - 1;
  }

  /** After a run: whether its part of the weights is just that after so many steps. */
  boolean hasApplied(long step) {
    return requireNonNull(update).hasApplied(step - firstStep);
  }

  StepResult stepOn(
      Batch batch, Function<Batch, Loss> loss, Planner.@Nullable Terms terms, int votes) {
    try {
      return step(settings.microBatches(batch, loss, terms, steps, worker()), batch.rows(), votes);
    } catch (LockstepException e) {
      if (!Gpus.isOutOfMemory(e)) {
        throw e;
      }
      requireNonNull(update).clear();
      throw MemoryAdvice.forStep(settings, model, batch, loss, e);
    }
  }

  /** Waits until a GPU has carried out all steps so far, and throws if one was not finite. */
  void settle() {
    String outer = begin("the report");
    queue().settle();
    activity = outer;
  }

  DeviceQueue queue() {
    return update == null ? DeviceQueue.NONE : update.queue();
  }

  /** For a replica 0 that runs the loop over steps that others take: errors then say so. */
  void leadAs(String name, LongSupplier taken) {
    threads.nameFirst(name);
    threads.describe(0, () -> place(taken.getAsLong()));
  }

  /** For a collective, which counts as progress. */
  Workers peers() {
    threads.beat();
    return workers;
  }

  /** Replica 0 of this rank does {@code work} while the others wait, and all get its result. */
  <T> T fromFirst(String purpose, Supplier<T> work) {
    return peers().barrier().fromFirst(workers.replica(), purpose, work);
  }

  /** Replica 0 does {@code work} on the weights, once all others have stopped using them. */
  void whileOthersWait(String name, Runnable work) {
    fromFirst(name, () -> true);
    fromFirst(name, () -> betweenSteps(name, work));
    queue().follow();
  }

  /**
   * Runs work in a scope of its own, and under a name for errors. Returns true, to be a supplier.
   */
  boolean betweenSteps(String name, Runnable work) {
    threads.beat();
    String outer = begin(name);
    try (Timeline.Span span = Timeline.open(Timeline.Phase.OTHER);
        Scope scope = Scope.open()) {
      work.run();
    }
    activity = outer;
    return true;
  }

  /** Runs {@code work} in evaluation mode, without gradients, on random numbers of its own. */
  <T> T evaluating(Supplier<T> work) {
    try (Scope scope = Scope.open();
        Timeline.Span span = Timeline.open(Timeline.Phase.VALIDATION)) {
      long seed = Seeds.derive(settings.seed(), Seeds.Use.EVALUATION, worker());
      String outer = begin("evaluation");
      T result =
          ThreadRandom.withSeed(
              seed, () -> modes.evaluating(() -> Autograd.withoutGradients(work)));
      activity = outer;
      return result;
    } catch (LockstepException e) {
      throw Gpus.isOutOfMemory(e) ? MemoryAdvice.forEvaluation(e) : e;
    }
  }

  /**
   * Has errors name an activity between steps, instead of the next step. Returns the one before.
   */
  private @Nullable String begin(String name) {
    String outer = activity;
    activity = name;
    return outer;
  }

  /** Frees what is left of the last step, once no replica is running. */
  void free() {
    Optional.ofNullable(bufferUpdates).ifPresent(BufferUpdates::free);
    if (update != null) {
      update.close();
    }
    planner.close();
  }

  private UserCheckpoints requireCheckpoints() {
    Require.that(
        checkpoints != null,
        "these replicas have no checkpoints: call checkpoints(...) on their builder");
    return requireNonNull(checkpoints);
  }

  private StepResult step(List<Supplier<MicroBatch>> microBatches, long rows, int votes) {
    threads.beat();
    if (update == null || activity != null) {
      throw new IllegalStateException("a step cannot be taken during " + activity);
    }
    StepHeader own = new StepHeader(new LossTotals(), rows, learningRate, votes);
    StepResult result = update.run(microBatches, own, requireNonNull(bufferUpdates));
    requireNonNull(stepScope).clear();
    seedStep(Votes.halt(result.votes()) ? 0 : 1);
    return result;
  }

  private void seedStep(int taken) {
    long next = steps + taken;
    steps = next;
    settings.seedStep(next, worker(), 0);
  }

  /** For a step of the user's own loop. */
  private Report reported(Supplier<StepResult> step) {
    long start = System.nanoTime();
    if (checkpoints != null) {
      checkpoints.beforeStep(this);
    }
    StepResult result = step.get();
    Report report = RunningTotals.ofStep(0, steps, result, (System.nanoTime() - start) / 1e9);
    if (checkpoints != null) {
      checkpoints.afterStep(this);
    }
    return report;
  }

  private String place(long taken) {
    String doing = activity;
    if (doing == null) {
      return "step " + (taken + 1);
    }
    return taken == 0 ? doing : doing + " after step " + taken;
  }
}
