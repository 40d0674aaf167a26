package dev.lockstep.strategy.internal;

import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.internal.BufferUpdates;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The sum within one process: each replica adds up the very slice that it then updates. */
final class LocalSummation implements Summation {
  private final ReplicaBarrier rendezvous;
  private final int replica;

  LocalSummation(ReplicaBarrier rendezvous, int replica) {
    this.rendezvous = rendezvous;
    this.replica = replica;
  }

  @Override
  public @Nullable Early early() {
    return null;
  }

  @Override
  public void open(Opening own) {
    rendezvous.post(replica, ReplicaStep.STEP, own);
  }

  @Override
  public LossTotals totals() {
    return Opening.of(rendezvous.awaitLast(replica)).loss();
  }

  @Override
  public Sum add(List<Delivery> deliveries, Shards shards) {
    Opening total = Opening.of(deliveries.stream().map(Delivery::opening).toList());
    List<Contribution> contributions =
        Contribution.of(Delivery.gradientsOf(deliveries), total.loss());
    BitSet used = new BitSet();
    contributions.forEach(each -> used.or(each.gradients().used()));
    shards.dense().slice().add(contributions, false);
    shards.tables().forEach(table -> table.add(contributions));
    return new Sum(
        total,
        used,
        () -> Delivery.buffersOf(deliveries).values().forEach(BufferUpdates.Update::apply),
        List.of());
  }

  @Override
  public void close() {}
}
