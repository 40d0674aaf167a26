package dev.lockstep.strategy.internal;

import dev.lockstep.internal.Packet;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.Libtorch;
import dev.lockstep.tensor.internal.ManualGradients;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One replica's side of a training step. All workers call {@link #run} together.
 *
 * <p>The meetings are all that protects the shared weights: nobody updates until everybody has
 * finished backward, and nobody starts forward until everybody has updated.
 */
public final class ReplicaStep implements AutoCloseable {
  static final String STEP = "step";

  /**
   * The same on every worker.
   *
   * @param gradientNorm before clipping
   * @param votes if they {@link Votes#halt}, nothing was updated
   * @param busyNanos how long each rank worked, not waited, for the step before; empty for one rank
   */
  public record Result(
      LossTotals loss,
      long rows,
      double gradientNorm,
      double rate,
      int votes,
      List<Long> busyNanos) {}

  private final SharedWeights shared;
  private final Workers workers;
  private final Rendezvous rendezvous;
  private final int replica;
  private final double clipNorm;
  private final boolean synchronised;
  private final Summation summation;
  private final Backward backward;
  private final Shards shards;
  private final Map<Buffer, Integer> bufferIndices = new HashMap<>();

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
    synchronised = workers.count() > 1 && ReplicaModels.isSynchronised(model);
    summation =
        network == null
            ? new LocalSummation(rendezvous, replica)
            : new RankSummation(shared, model, network, rendezvous, replica);
    backward = new Backward(shared, model, summation.early());
    shards = Shards.of(shared, replica, rendezvous.size());
    model
        .buffers()
        .values()
        .forEach(buffer -> bufferIndices.putIfAbsent(buffer, bufferIndices.size()));
  }

  /**
   * Differentiates, adds up, decides and updates.
   *
   * @param microBatches each computes a loss; a worker with no rows has none
   * @param rate the learning rate; worker 0's counts
   * @param votes for the other ranks; 0 if there are none
   */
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
            replica, STEP, new Delivery(own, backward.gradients(), indexed(bufferUpdates)));
    try (Scope scope = Scope.open()) {
      Summation.Sum sum = summation.add(deliveries, shards);
      Opening total = sum.total();
      if (Votes.halt(total.votes())) {
        backward.clear();
        return new Result(total.loss(), 0, 0, total.rate(), total.votes(), List.of());
      }
      double norm = norm(sum.used());
      requireFinite(total.loss().value(), norm, own);
      // Every replica has read our gradients by now.
      backward.clear();
      summation.close();
      double clip = Math.min(1, clipNorm / (norm + 1e-6));
      Libtorch.flushingDenormals(() -> shards.update(clip, total.rate()));
      if (replica == 0) {
        sum.used().stream().forEach(index -> shared.updates[index]++);
        sum.changeBuffers().run();
      }
      rendezvous.exchange(replica, STEP, true);
      return new Result(
          total.loss(), total.rows(), norm, total.rate(), total.votes(), sum.busyNanos());
    }
  }

  /** Call only once no replica is running. */
  @Override
  public void close() {
    backward.close();
    summation.close();
  }

  private void differentiate(List<Supplier<Loss>> microBatches, Opening own) {
    int count = microBatches.size();
    if (count == 0) {
      open(own);
      if (synchronised) {
        summation.totals();
      }
    }
    for (int i = 0; i < count; i++) {
      // Factors would keep every micro-batch's activations alive.
      try (Scope scope = Scope.open();
          ManualGradients manual = ManualGradients.open(count == 1)) {
        Loss loss = microBatches.get(i).get();
        own.loss().add(loss);
        boolean last = i == count - 1;
        if (last) {
          open(own);
        }
        // A synchronised layer adds up the workers' gradients, so they must be on one scale.
        if (count == 1 && (synchronised || loss.terms().size() > 1)) {
          backward.whole(loss, summation.totals());
        } else {
          backward.termByTerm(loss, workers.count() * count, last);
        }
      }
    }
    if (synchronised) {
      workers.serveSums();
    }
  }

  private void open(Opening own) {
    if (synchronised) {
      workers.serveSums();
    }
    summation.open(own);
  }

  private double norm(BitSet used) {
    double squares = 0;
    for (double each : rendezvous.exchange(replica, STEP, shards.measure(used))) {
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

  private Map<Integer, BufferUpdates.Update> indexed(BufferUpdates updates) {
    Map<Integer, BufferUpdates.Update> byIndex = new TreeMap<>();
    for (BufferUpdates.Update update : updates.drain()) {
      Integer index = bufferIndices.get(update.buffer());
      if (index == null) {
        // It belongs to a module outside the model, which the replicas do not share.
        update.change().accept(update.sums());
      } else {
        byIndex.merge(index, update, BufferUpdates.Update::plus);
      }
    }
    return byIndex;
  }
}
