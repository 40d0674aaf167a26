package dev.lockstep.strategy.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Module;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The sum over several processes. The replicas add up their rank's gradients, bucket by bucket, and
 * replica 0 speaks for them.
 */
final class RankSummation implements Summation, Summation.Early {
  /** What replica 0 has brought back. */
  private record Received(List<Closing> closings, Runnable changeBuffers) {}

  private final SharedWeights shared;
  private final Network network;
  private final ReplicaBarrier rendezvous;
  private final int replica;
  private final List<Slice> slices;
  private final BufferSums buffers;
  private final int[] bucketOf;

  /** For each bucket, how many of this replica's gradients are still to come. */
  private final int[] missing;

  private @Nullable Round round;
  private long rounds;
  private int nextBucket;

  /** The tables' rows that this replica has merged. */
  private Gradients merged = Gradients.ofRows();

  /** On replica 0, the tables' rows of all ranks. */
  private Gradients gathered = Gradients.ofRows();

  RankSummation(
      SharedWeights shared, Module model, Network network, ReplicaBarrier rendezvous, int replica) {
    this.shared = shared;
    this.network = network;
    this.rendezvous = rendezvous;
    this.replica = replica;
    slices =
        network.buckets.stream()
            .map(bucket -> new Slice(shared, bucket.slots(), replica, rendezvous.size()))
            .toList();
    buffers = new BufferSums(network.group, model);
    missing = new int[slices.size()];
    bucketOf = new int[shared.updates.length];
    for (int bucket = 0; bucket < missing.length; bucket++) {
      for (SharedWeights.Slot slot : network.buckets.get(bucket).slots()) {
        bucketOf[slot.index()] = bucket;
      }
    }
  }

  @Override
  public @Nullable Early early() {
    return network.overlaps ? this : null;
  }

  @Override
  public void open(Opening own) {
    round = network.round(rounds++);
    nextBucket = 0;
    round.open(replica, own);
    rendezvous.post(replica, ReplicaStep.STEP, own);
  }

  @Override
  public LossTotals totals() {
    rendezvous.awaitLast(replica);
    return network.group.await(round().sendHeader()).total().loss();
  }

  @Override
  public void begin(List<Gradients> all, BitSet awaited) {
    round().offer(replica, all);
    Arrays.fill(missing, 0);
    awaited.stream().forEach(parameter -> missing[bucketOf[parameter]]++);
    IntStream.range(0, missing.length)
        .filter(bucket -> missing[bucket] == 0)
        .forEach(round()::markReady);
  }

  @Override
  public void deliver(int parameter) {
    if (--missing[bucketOf[parameter]] == 0) {
      round().markReady(bucketOf[parameter]);
    }
    while (nextBucket < slices.size()) {
      Optional<List<Contribution>> contributions = round().contributionsTo(nextBucket);
      if (contributions.isEmpty()) {
        return;
      }
      addNextBucket(contributions.get());
    }
  }

  @Override
  public Sum add(List<Delivery> deliveries, Shards shards) {
    Network.Header header = fromFirst(() -> round().awaitHeader(Closing.of(deliveries)));
    Opening total = header.total();
    if (Votes.halt(total.votes())) {
      return new Sum(total, new BitSet(), () -> {}, List.of());
    }
    List<Contribution> contributions =
        Contribution.of(Delivery.gradientsOf(deliveries), total.loss());
    while (nextBucket < slices.size()) {
      addNextBucket(contributions);
    }
    for (TableShard table : shards.tables()) {
      table.add(contributions);
      table.handOver(merged);
    }
    List<Gradients> rows = rendezvous.exchange(replica, ReplicaStep.STEP, merged);
    Received received =
        fromFirst(() -> network.group.call(() -> receive(header, deliveries, rows)));
    if (!shards.tables().isEmpty()) {
      List<Contribution> all = List.of(new Contribution(fromFirst(() -> gathered), 1));
      shards.tables().forEach(table -> table.add(all));
    }
    return new Sum(
        total,
        Closing.used(received.closings(), total.loss()),
        received.changeBuffers(),
        header.busyNanos());
  }

  @Override
  public void close() {
    merged.close();
    gathered.close();
    merged = Gradients.ofRows();
    gathered = Gradients.ofRows();
  }

  private Received receive(Network.Header header, List<Delivery> deliveries, List<Gradients> rows) {
    round().finishBuckets();
    List<Closing> closings =
        header.closings().isEmpty()
            ? network.exchangeClosings(Closing.of(deliveries))
            : header.closings();
    if (!shared.tables.isEmpty()) {
      new RowExchange(network.group, shared.tables, network.wire).gather(rows, gathered);
    }
    return new Received(closings, buffers.add(Delivery.buffersOf(deliveries), closings));
  }

  private void addNextBucket(List<Contribution> contributions) {
    slices.get(nextBucket).add(contributions, true);
    round().markSummed(nextBucket++);
  }

  private <T> T fromFirst(Supplier<T> work) {
    return rendezvous.fromFirst(replica, ReplicaStep.STEP, work);
  }

  private Round round() {
    return requireNonNull(round);
  }
}
