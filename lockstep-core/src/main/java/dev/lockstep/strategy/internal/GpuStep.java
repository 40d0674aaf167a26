package dev.lockstep.strategy.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Timeline;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.optim.internal.Skipping;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A step of a replica that has a GPU, and a copy of the weights on it. The host only queues work:
 * what depends on a number, such as clipping or skipping, is decided on the GPU, and the numbers
 * come back when somebody reads them.
 */
final class GpuStep implements Step {
  private final GpuReplicas replicas;
  private final SharedWeights weights;
  private final Workers workers;
  private final double clipNorm;
  private final DType wire;
  private final @Nullable LossScale scale;
  private final Backward backward;
  private final Passes passes;
  private final DenseShard dense;
  private final List<GpuTable> tables;
  private final GpuBuffers buffers;
  private final Ledger ledger;

  /**
   * 1 from the first step on that is not finite, so that the weights stay as they were before it.
   */
  private final Tensor failed;

  private final Tensor one;
  private final List<Tensor> slots;

  /** What all workers have: the parameters with a gradient, and each one's buffer updates. */
  private record Summed(BitSet used, List<long[]> bufferLengths) {}

  /** The step's figures, for the ledger, and whether it is applied. */
  private record Verdict(Tensor figures, Skipping skipping, @Nullable Tensor overflow) {}

  /** Its views live in the current scope. */
  GpuStep(
      GpuReplicas replicas,
      Module model,
      Workers workers,
      double clipNorm,
      DType wire,
      long steps) {
    this.replicas = replicas;
    this.workers = workers;
    this.clipNorm = clipNorm;
    this.wire = wire;
    weights = replicas.weights(workers.replica());
    scale = replicas.scale(workers.replica());
    backward = new Backward(weights, model, null, scale);
    passes = new Passes(workers, model, backward);
    dense = new DenseShard(weights, 0, 1);
    tables = weights.tables.stream().map(table -> new GpuTable(weights, table)).toList();
    buffers = new GpuBuffers(model, workers, weights.place, this::allReduce);
    ledger = new Ledger(steps, scale != null, replicas::requireWholeSums);
    failed = DeviceTensors.full(weights.place, 0);
    one = DeviceTensors.full(weights.place, 1);
    slots =
        weights.slots.stream()
            .map(slot -> slot.shaped(weights.gradient.narrow(0, slot.offset(), slot.length())))
            .toList();
  }

  @Override
  public Result run(
      List<Supplier<Loss>> microBatches,
      long rows,
      double rate,
      int votes,
      BufferUpdates bufferUpdates) {
    ledger.throwIfFailed();
    try (Scope scope = Scope.open();
        Losses losses = new Losses(new Opening(new LossTotals(), rows, rate, votes))) {
      passes.run(microBatches, losses);
      Opening total = losses.total();
      Map<Integer, BufferUpdates.OfTensors> changes = buffers.drain(bufferUpdates);
      if (Votes.halt(total.votes())) {
        return Result.halted(total);
      }
      Summed summed = addUp(Contribution.of(backward.gradients(), total.loss()), changes);
      Tensor sums = losses.sums();
      allReduce(sums);
      Verdict verdict = Timeline.during(Timeline.Phase.OPTIMIZER, () -> judge(sums));
      buffers.apply(changes, summed.bufferLengths(), verdict.skipping());
      Timeline.during(
          Timeline.Phase.OPTIMIZER,
          () -> {
            update(summed.used(), verdict, total.rate());
            return true;
          });
      Ledger.Entry entry = ledger.add(total.loss(), summed.used(), verdict.figures());
      replicas.noteUpdate(workers.replica());
      return new Result(
          LossTotals.later(entry::loss),
          total.rows(),
          entry::norm,
          total.rate(),
          total.votes(),
          List.of());
    } finally {
      backward.clear();
    }
  }

  @Override
  public void follow() {
    replicas.followFirst(workers);
  }

  @Override
  public void settle() {
    ledger.settle();
  }

  @Override
  public OptionalLong finish() {
    try {
      return ledger.uncountSkipped(weights.updates);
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

  @Override
  public void close() {
    backward.close();
    ledger.close();
  }

  /** Leaves the sums of all workers in the flat gradient and the tables. */
  private Summed addUp(
      List<Contribution> contributions, Map<Integer, BufferUpdates.OfTensors> changes) {
    BitSet used = new BitSet();
    weights.gradient.fill(0);
    for (Contribution each : contributions) {
      used.or(each.gradients().used());
      addDense(each);
    }
    long[] lookups = tables.stream().mapToLong(table -> table.take(contributions)).toArray();
    List<Packet.Reader> all =
        workers.gather(
            ReplicaStep.STEP,
            new Packet().put(used.toLongArray()).put(lookups).put(buffers.lengths(changes)));
    all.forEach(worker -> used.or(BitSet.valueOf(worker.wholes())));
    allReduceOnWire(weights.gradient);
    List<long[]> allLookups = all.stream().map(Packet.Reader::wholes).toList();
    for (int table = 0; table < tables.size(); table++) {
      int index = table;
      tables
          .get(table)
          .merge(
              allLookups.stream().mapToLong(counts -> counts[index]).toArray(),
              workers.worker(),
              this::allReduce,
              this::allReduceOnWire);
    }
    return new Summed(used, all.stream().map(Packet.Reader::wholes).toList());
  }

  private void addDense(Contribution contribution) {
    List<Tensor> into = new ArrayList<>();
    List<Tensor> parts = new ArrayList<>();
    for (int slot = 0; slot < slots.size(); slot++) {
      Tensor part = contribution.gradients().dense(weights.slots.get(slot).index());
      if (part != null) {
        into.add(slots.get(slot));
        parts.add(part);
      }
    }
    if (!parts.isEmpty()) {
      Tensor.call("_foreach_add_.List", into, parts, contribution.factor());
    }
  }

  /** Unscales and clips the gradients, and changes nothing else but {@link #failed}. */
  private Verdict judge(Tensor sums) {
    List<Tensor> gradients =
        Stream.concat(
                Stream.of(weights.gradient), tables.stream().flatMap(table -> table.sum().stream()))
            .toList();
    Tensor overflow = scale == null ? null : scale.unscale(gradients);
    Tensor norm =
        gradients.size() == 1
            ? weights.gradient.norm()
            : Tensor.stack(gradients.stream().map(Tensor::norm).toList(), 0).norm();
    Tensor figures =
        Tensor.cat(
            List.of(sums, norm.reshape(1), (scale == null ? one : scale.value()).reshape(1)), 0);
    Tensor.call(LossScale.CHECK, List.of(overflow == null ? figures : sums), failed, one);
    if (scale != null && overflow != null) {
      Tensor.call(LossScale.CHECK, List.of(norm), overflow, one);
      failed.copyFrom(failed.maximum(overflow.mul(scale.isLeast())));
    }
    if (Double.isFinite(clipNorm)) {
      Tensor clip = norm.add(1e-6).reciprocal().mul(clipNorm).clamp(0, 1);
      gradients.forEach(gradient -> Tensor.call("mul_.Tensor", gradient, clip));
    }
    Skipping skipping =
        new Skipping(
            overflow == null ? failed : overflow.maximum(failed),
            Optional.ofNullable(scale).map(LossScale::skipped));
    return new Verdict(figures, skipping, overflow);
  }

  private void update(BitSet used, Verdict verdict, double rate) {
    Skipping skipping = verdict.skipping();
    if (scale != null) {
      scale.countFor(used, weights.updates);
    }
    dense.select(used);
    dense.forEachRun(
        (values, gradient, state, step) ->
            skipping.update(weights.optimizer, values, gradient, state, step, rate));
    tables.forEach(table -> table.update(skipping, rate));
    used.stream().forEach(index -> weights.updates[index]++);
    if (scale != null) {
      new Skipping(failed, Optional.empty())
          .guard(scale.tensors(), () -> scale.adapt(requireNonNull(verdict.overflow())));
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

  /** The terms' weights, which the hosts add up, and their sums, which stay on the GPU. */
  private final class Losses implements Passes.Observer, AutoCloseable {
    private final Opening own;
    private final List<Loss.Term> terms = new ArrayList<>();
    private @Nullable Opening total;

    Losses(Opening own) {
      this.own = own;
    }

    @Override
    public void add(Loss loss) {
      own.loss().addWeights(loss);
      for (Loss.Term term : loss.terms()) {
        Tensor sum =
            DeviceTensors.send(term.sum().detach(), weights.place).to(DType.FLOAT32).reshape(1);
        terms.add(new Loss.Term(term.name(), sum.keep(), term.weight()));
      }
    }

    @Override
    public void open() {
      total =
          workers.count() == 1
              ? own
              : Opening.of(
                  workers.gather(ReplicaStep.STEP, own.write(new Packet())).stream()
                      .map(Opening::read)
                      .toList());
    }

    @Override
    public LossTotals totals() {
      return total().loss();
    }

    Opening total() {
      return requireNonNull(total);
    }

    /** This worker's, of all workers' terms in their order. */
    Tensor sums() {
      List<Tensor> sums =
          totals().names().stream()
              .map(
                  name ->
                      terms.stream()
                          .filter(term -> term.name().equals(name))
                          .map(Loss.Term::sum)
                          .reduce(Tensor::add)
                          .orElseGet(() -> DeviceTensors.full(weights.place, 0, 1)))
              .toList();
      return sums.isEmpty() ? DeviceTensors.full(weights.place, 0, 0) : Tensor.cat(sums, 0);
    }

    @Override
    public void close() {
      terms.forEach(term -> term.sum().close());
    }
  }
}
