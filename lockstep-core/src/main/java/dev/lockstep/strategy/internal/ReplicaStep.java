package dev.lockstep.strategy.internal;

import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.Libtorch;
import dev.lockstep.tensor.internal.ManualGradients;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;

/**
 * One replica's side of a training step. All replicas call {@link #run} together.
 *
 * <p>The meetings are all that protects the shared weights: nobody updates until everybody has
 * finished backward, and nobody starts forward until everybody has updated.
 */
public final class ReplicaStep implements AutoCloseable {
  private static final String STEP = "step";

  /** The same on every replica. The norm is that before clipping. */
  public record Result(LossTotals loss, long rows, double gradientNorm, double rate) {}

  private record Delivery(
      LossTotals loss,
      long rows,
      double rate,
      List<Gradients> gradients,
      Map<Integer, BufferUpdates.Update> buffers) {}

  private final SharedWeights shared;
  private final Rendezvous rendezvous;
  private final int replica;
  private final double clipNorm;
  private final Backward backward;
  private final List<Shard> shards = new ArrayList<>();
  private final Map<Buffer, Integer> bufferIndices = new HashMap<>();

  /** {@code clipNorm} is infinite for no clipping. */
  public ReplicaStep(
      SharedWeights shared, Module model, Rendezvous rendezvous, int replica, double clipNorm) {
    this.shared = shared;
    this.rendezvous = rendezvous;
    this.replica = replica;
    this.clipNorm = clipNorm;
    backward = new Backward(shared, model);
    shards.add(new DenseShard(shared, replica, rendezvous.size()));
    shared.tables.forEach(
        table -> shards.add(new TableShard(shared, table, replica, rendezvous.size())));
    model
        .buffers()
        .values()
        .forEach(buffer -> bufferIndices.putIfAbsent(buffer, bufferIndices.size()));
  }

  /**
   * Differentiates, adds up, decides and updates.
   *
   * @param microBatches each computes a loss; a worker with no rows has none
   * @param rate the learning rate; replica 0's counts
   */
  public Result run(
      List<Supplier<Loss>> microBatches, long rows, double rate, BufferUpdates bufferUpdates) {
    LossTotals own = differentiate(microBatches);
    List<Delivery> deliveries =
        rendezvous.exchange(
            replica,
            STEP,
            new Delivery(own, rows, rate, backward.gradients(), indexed(bufferUpdates)));
    LossTotals loss = LossTotals.of(deliveries.stream().map(Delivery::loss).toList());
    List<Contribution> contributions = contributions(deliveries, loss);
    try (Scope scope = Scope.open()) {
      double norm = reduce(contributions);
      requireFinite(loss.value(), norm);
      double clip = Math.min(1, clipNorm / (norm + 1e-6));
      double agreedRate = deliveries.get(0).rate();
      Libtorch.flushingDenormals(() -> shards.forEach(shard -> shard.update(clip, agreedRate)));
      if (replica == 0) {
        countUpdates(contributions);
        updateBuffers(deliveries);
      }
      rendezvous.exchange(replica, STEP, true);
      return new Result(
          loss, deliveries.stream().mapToLong(Delivery::rows).sum(), norm, agreedRate);
    }
  }

  /** Call only once no replica is running. */
  @Override
  public void close() {
    backward.close();
  }

  private LossTotals differentiate(List<Supplier<Loss>> microBatches) {
    LossTotals own = new LossTotals();
    for (Supplier<Loss> microBatch : microBatches) {
      try (Scope scope = Scope.open();
          ManualGradients manual = ManualGradients.open()) {
        Loss loss = microBatch.get();
        own.add(loss);
        if (microBatches.size() == 1) {
          rendezvous.post(replica, STEP, own);
          if (loss.terms().size() > 1) {
            backward.whole(
                loss, LossTotals.of(rendezvous.awaitLast(replica)), ManualGradients.takeProducts());
          } else {
            backward.termByTerm(loss, rendezvous.size(), ManualGradients.takeProducts());
          }
          return own;
        }
        // Factors would keep every micro-batch's activations alive.
        backward.termByTerm(loss, rendezvous.size() * microBatches.size(), List.of());
      }
    }
    rendezvous.post(replica, STEP, own);
    return own;
  }

  private static List<Contribution> contributions(List<Delivery> deliveries, LossTotals loss) {
    List<Contribution> contributions = new ArrayList<>();
    for (Delivery delivery : deliveries) {
      for (Gradients gradients : delivery.gradients()) {
        double factor = gradients.factor(loss);
        if (factor > 0) {
          contributions.add(new Contribution(gradients, factor));
        }
      }
    }
    return contributions;
  }

  /** Returns the global norm. By then every replica has read our gradients, so they are freed. */
  private double reduce(List<Contribution> contributions) {
    double own = 0;
    for (Shard shard : shards) {
      own += shard.reduce(contributions);
    }
    double squares = 0;
    for (double each : rendezvous.exchange(replica, STEP, own)) {
      squares += each;
    }
    backward.close();
    return Math.sqrt(squares);
  }

  private static void requireFinite(double loss, double norm) {
    if (!Double.isFinite(loss)) {
      throw new NotFinite("the loss is " + loss + ", which is not finite");
    }
    if (!Double.isFinite(norm)) {
      throw new NotFinite("the loss is " + (float) loss + ", but its gradient is not finite");
    }
  }

  private void countUpdates(List<Contribution> contributions) {
    for (int index = 0; index < shared.updates.length; index++) {
      for (Contribution each : contributions) {
        if (each.gradients().has(index)) {
          shared.updates[index]++;
          break;
        }
      }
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

  private static void updateBuffers(List<Delivery> deliveries) {
    Map<Integer, BufferUpdates.Update> totals = new TreeMap<>();
    for (Delivery delivery : deliveries) {
      delivery
          .buffers()
          .forEach((index, update) -> totals.merge(index, update, BufferUpdates.Update::plus));
    }
    totals.values().forEach(update -> update.change().accept(update.sums()));
  }
}
