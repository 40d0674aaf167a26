package dev.lockstep.strategy.internal.reduce;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Timeline;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Loss;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.strategy.internal.weights.LossScale;
import dev.lockstep.strategy.internal.weights.Partition;
import dev.lockstep.strategy.internal.weights.QueuedSteps;
import dev.lockstep.strategy.internal.weights.RowSum;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.strategy.internal.weights.Verdict;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The sum for a replica that has a GPU, and a copy of the weights on it. The host only queues work,
 * and the numbers come back when somebody reads them.
 */
final class GpuReducer implements Reducer, DeviceQueue {
  private final GpuReplicas replicas;
  private final SharedWeights shared;
  private final Workers workers;
  private final DType wire;
  private final QueuedSteps steps;
  private final List<Tensor> slots;

  /** The sums of this step's losses, which stay on the GPU. The hosts add up their weights. */
  private final List<Loss.Term> terms = new ArrayList<>();

  private @Nullable StepHeader total;

  /** Its views live in the current scope. */
  GpuReducer(GpuReplicas replicas, Workers workers, DType wire, long taken) {
    this.replicas = replicas;
    this.workers = workers;
    this.wire = wire;
    shared = replicas.weights(workers.replica());
    steps =
        new QueuedSteps(
            shared, replicas.scale(workers.replica()), taken, replicas::requireWholeSums);
    slots = shared.slots.stream().map(slot -> slot.in(shared.store.gradient)).toList();
  }

  @Override
  public Partition partition() {
    return new Partition(shared.store.spans, true, true);
  }

  @Override
  public int workers() {
    return workers.count();
  }

  @Override
  public DeviceQueue queue() {
    return this;
  }

  @Override
  public void add(Loss loss, StepHeader own) {
    own.loss().addWeights(loss);
    for (Loss.Term term : loss.terms()) {
      Tensor sum =
          DeviceTensors.send(term.sum().detach(), shared.place).to(DType.FLOAT32).reshape(1);
      terms.add(new Loss.Term(term.name(), sum.keep(), term.weight()));
    }
  }

  @Override
  public void open(StepHeader own) {
    List<Packet.Reader> all = workers.gather(Workers.STEP, own.write(new Packet()));
    total = StepHeader.of(all.stream().map(StepHeader::read).toList());
  }

  @Override
  public Optional<LossTotals> totals() {
    return Optional.of(requireNonNull(total).loss());
  }

  @Override
  public Summed reduce(ReplicaGradients own) {
    StepHeader header = requireNonNull(total);
    if (Votes.halt(header.votes())) {
      return Summed.halted(header);
    }
    List<Contribution> contributions = Contribution.of(own.gradients(), header.loss());
    shared.store.gradient.fill(0);
    contributions.forEach(this::addDense);
    List<GpuRowMerger> tables = new ArrayList<>();
    shared.store.tables.forEach(
        (index, table) -> tables.add(new GpuRowMerger(index, table, contributions)));
    Packet counts = new Packet().put(tables.stream().mapToLong(GpuRowMerger::lookups).toArray());
    List<Packet.Reader> all =
        workers.gather(Workers.STEP, StepTrailer.of(List.of(own)).write(counts));
    List<long[]> lookups = all.stream().map(Packet.Reader::wholes).toList();
    List<StepTrailer> trailers = all.stream().map(StepTrailer::read).toList();

    allReduceOnWire(shared.store.gradient);
    Map<Integer, RowSum> rows = new TreeMap<>();
    for (GpuRowMerger table : tables) {
      long[] byWorker = lookups.stream().mapToLong(each -> each[tables.indexOf(table)]).toArray();
      table
          .merge(byWorker, workers.worker(), this::allReduce, this::allReduceOnWire)
          .ifPresent(sum -> rows.put(table.parameter, sum));
    }
    BitSet used = StepTrailer.used(trailers, header.loss());
    steps.beforeUpdate(used);
    BufferSums buffers =
        new BufferSums(
            List.of(own.buffers()),
            StepTrailer.lengths(trailers),
            workers.worker(),
            this::allReduce);
    return new Summed(header, used, rows, buffers, List.of());
  }

  @Override
  public Verdict verdict(Summed summed, List<Tensor> gradients, double clipNorm) {
    LossTotals weights = summed.header().loss();
    List<Tensor> byTerm = weights.names().stream().map(this::ownSum).toList();
    Tensor sums = byTerm.isEmpty() ? DeviceTensors.full(shared.place, 0, 0) : Tensor.cat(byTerm, 0);
    allReduce(sums);
    return Timeline.during(
        Timeline.Phase.OPTIMIZER, () -> Verdict.queued(weights, sums, gradients, clipNorm, steps));
  }

  @Override
  public void publish(Verdict verdict) {
    steps.afterUpdate(verdict);
    replicas.noteUpdate(workers.replica());
  }

  @Override
  public void clear() {
    terms.forEach(term -> term.sum().close());
    terms.clear();
  }

  @Override
  public Optional<LossScale> lossScale() {
    return Optional.ofNullable(replicas.scale(workers.replica()));
  }

  @Override
  public void follow() {
    replicas.followFirst(workers);
  }

  @Override
  public void beforeStep() {
    steps.beforeStep();
  }

  @Override
  public void settle() {
    steps.settle();
  }

  @Override
  public OptionalLong finish() {
    try (steps) {
      return steps.uncountSkipped();
    } catch (LockstepException unreadable) {
      // The failure behind this is the one that the run reports.
      replicas.doubtWeights();
      return OptionalLong.empty();
    }
  }

  @Override
  public <T> T prefetching(Supplier<T> work) {
    return replicas.prefetching(work);
  }

  private Tensor ownSum(String name) {
    return terms.stream()
        .filter(term -> term.name().equals(name))
        .map(Loss.Term::sum)
        .reduce(Tensor::add)
        .orElseGet(() -> DeviceTensors.full(shared.place, 0, 1));
  }

  private void addDense(Contribution contribution) {
    List<Tensor> into = new ArrayList<>();
    List<Tensor> parts = new ArrayList<>();
    for (int slot = 0; slot < slots.size(); slot++) {
      Tensor part = contribution.gradients().dense(shared.slots.get(slot).index());
      if (part != null) {
        into.add(slots.get(slot));
        parts.add(part);
      }
    }
    if (!parts.isEmpty()) {
      Tensor.call("_foreach_add_.List", into, parts, contribution.factor());
    }
  }

  private void allReduce(Tensor values) {
    replicas.allReduce(workers, values);
  }

  private void allReduceOnWire(Tensor values) {
    if (workers.count() == 1 || wire == DType.FLOAT32) {
      allReduce(values);
      return;
    }
    Tensor narrow = values.to(wire);
    allReduce(narrow);
    values.copyFrom(narrow);
  }
}
