package dev.lockstep.strategy.internal;

import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Timeline;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.util.BitSet;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The step of a replica on the CPU.
 *
 * <p>The meetings are all that protects the shared weights: nobody updates until everybody has
 * finished backward, and nobody starts forward until everybody has updated.
 */
public final class ReplicaStep implements Step {
  static final String STEP = "step";

  private final SharedWeights shared;
  private final Workers workers;
  private final ReplicaBarrier rendezvous;
  private final int replica;
  private final double clipNorm;
  private final Passes passes;
  private final Summation summation;
  private final Backward backward;
  private final Shards shards;
  private final List<Buffer> buffers;

  /**
   * @param network null for a job of one rank
   * @param clipNorm infinite for no clipping
   */
  public ReplicaStep(
      SharedWeights shared,
      Module model,
      Workers workers,
      @Nullable Network network,
      double clipNorm) {
    this.shared = shared;
    this.workers = workers;
    this.clipNorm = clipNorm;
    rendezvous = workers.rendezvous();
    replica = workers.replica();

    summation =
        network == null
            ? new LocalSummation(rendezvous, replica)
            : new RankSummation(shared, model, network, rendezvous, replica);
    backward = new Backward(shared, model, summation.early(), null);
    passes = new Passes(workers, model, backward);
    shards = Shards.of(shared, replica, rendezvous.size());
    buffers = model.buffers().values().stream().distinct().toList();
  }

  @Override
  public Result run(
      List<Supplier<Loss>> microBatches,
      long rows,
      double rate,
      int votes,
      BufferUpdates bufferUpdates) {
    Opening own = new Opening(new LossTotals(), rows, rate, votes);
    differentiate(microBatches, own);
    List<Delivery> deliveries =
        rendezvous.exchange(
            replica, STEP, new Delivery(own, backward.gradients(), bufferUpdates.drainBy(buffers)));
    try (Scope scope = Scope.open()) {
      Summation.Sum sum = summation.add(deliveries, shards);
      Opening total = sum.total();
      if (Votes.halt(total.votes())) {
        backward.clear();
        return Result.halted(total);
      }
      double norm = norm(sum.used());
      requireFinite(total.loss().value(), norm, own);
      // Every replica has read our gradients by now.
      backward.clear();
      summation.close();
      double clip = Step.clipFactor(clipNorm, norm);
      Timeline.during(
          Timeline.Phase.OPTIMIZER,
          () -> {
            Libtorch.flushingDenormals(() -> shards.update(clip, total.rate()));
            return true;
          });
      if (replica == 0) {
        sum.used().stream().forEach(index -> shared.updates[index]++);
        sum.changeBuffers().run();
      }
      rendezvous.exchange(replica, STEP, true);
      return new Result(
          total.loss(), total.rows(), () -> norm, total.rate(), total.votes(), sum.busyNanos());
    }
  }

  @Override
  public void follow() {}

  @Override
  public void settle() {}

  @Override
  public void close() {
    backward.close();
    summation.close();
  }

  private void differentiate(List<Supplier<Loss>> microBatches, Opening own) {
    passes.run(
        microBatches,
        new Passes.Observer() {
          @Override
          public void add(Loss loss) {
            own.loss().add(loss);
          }

          @Override
          public void open() {
            summation.open(own);
          }

          @Override
          public LossTotals totals() {
            return summation.totals();
          }
        });
  }

  private double norm(BitSet used) {
    double squares = 0;
    for (double each :
        rendezvous.exchange(
            replica, STEP, Timeline.during(Timeline.Phase.OPTIMIZER, () -> shards.measure(used)))) {
      squares += each;
    }
    // Ranks that divide the sum differently round it differently, and would clip differently.
    if (Double.isFinite(clipNorm) && workers.group().size() > 1) {
      squares = workers.gatherByRank(STEP, new Packet().put(squares)).get(0).number();
    }
    return Math.sqrt(squares);
  }

  private void requireFinite(double loss, double norm, Opening own) {
    if (!Double.isFinite(loss) || !Double.isFinite(norm)) {
      boolean ours =
          Double.isFinite(loss)
              ? !backward.gradients().stream().allMatch(Gradients::isFinite)
              : !Double.isFinite(own.loss().value());
      throw new NotFinite(loss, workers.group().size() == 1 ? List.of() : workers.ranksWhere(ours));
    }
  }
}
