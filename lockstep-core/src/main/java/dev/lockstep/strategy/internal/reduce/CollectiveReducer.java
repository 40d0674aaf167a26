package dev.lockstep.strategy.internal.reduce;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Packet;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.strategy.internal.weights.Partition;
import dev.lockstep.strategy.internal.weights.RowSum;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.strategy.internal.weights.StateShares;
import dev.lockstep.strategy.internal.weights.Verdict;
import dev.lockstep.strategy.internal.weights.WeightStore;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The sum over several processes on CPUs. The replicas add up their rank's gradients, bucket by
 * bucket, and replica 0 speaks for them. A {@link GradientExchange} takes the buckets across.
 */
public final class CollectiveReducer extends LocalReducer implements Reducer.Overlap {
  private final RankMessages messages;
  private final WeightStore store;
  private final List<Slice> slices;
  private final int[] bucketOf;

  /** For each bucket, how many of this replica's gradients are still to come. */
  private final int[] missing;

  private @Nullable BucketProgress progress;
  private long steps;
  private int nextBucket;
  private boolean sumsBuffers;
  private BitSet used = new BitSet();

  /** The tables' rows that this replica has merged. */
  private Gradients merged = Gradients.ofRows();

  /** On replica 0, the tables' rows of all ranks. */
  private Gradients gathered = Gradients.ofRows();

  /** Its views live in the current scope. The replicas of a rank share {@code messages}. */
  public CollectiveReducer(SharedWeights shared, Workers workers, RankMessages messages) {
    super(shared, workers);
    this.messages = messages;
    store = shared.store;
    slices =
        messages.buckets.stream()
            .map(bucket -> new Slice(shared, bucket.slots(), replica, barrier.size()))
            .toList();
    missing = new int[slices.size()];
    bucketOf = new int[shared.store.updates.length];
    for (int bucket = 0; bucket < missing.length; bucket++) {
      for (SharedWeights.Slot slot : messages.buckets.get(bucket).slots()) {
        bucketOf[slot.index()] = bucket;
      }
    }
  }

  @Override
  public Partition partition() {
    StateShares shares = store.shares;
    return shares == null
        ? super.partition()
        : new Partition(shares.spans(store.spans, replica, barrier.size()), true, replica == 0);
  }

  @Override
  public @Nullable Overlap overlap() {
    return messages.overlaps ? this : null;
  }

  @Override
  public void open(StepHeader own) {
    progress = messages.progressOf(steps++);
    nextBucket = 0;
    progress.open(replica, own);
    super.open(own);
  }

  @Override
  public Optional<LossTotals> totals() {
    barrier.awaitLast(replica);
    return Optional.of(messages.group.await(progress().sendHeader()).total().loss());
  }

  @Override
  public void begin(List<Gradients> all, BitSet awaited) {
    progress().offer(replica, all);
    Arrays.fill(missing, 0);
    awaited.stream().forEach(parameter -> missing[bucketOf[parameter]]++);
    IntStream.range(0, missing.length)
        .filter(bucket -> missing[bucket] == 0)
        .forEach(progress()::markReady);
  }

  @Override
  public void ready(int parameter) {
    if (--missing[bucketOf[parameter]] == 0) {
      progress().markReady(bucketOf[parameter]);
    }
    while (nextBucket < slices.size()) {
      Optional<List<Contribution>> contributions = progress().contributionsTo(nextBucket);
      if (contributions.isEmpty()) {
        return;
      }
      addNextBucket(contributions.get());
    }
  }

  @Override
  public void commit() {
    if (sumsBuffers) {
      // Replica 0 is still adding up the buffers' changes with the other ranks.
      barrier.exchange(replica, Workers.STEP, true);
    }
    messages.exchange.commit(workers, used);
  }

  @Override
  public void publish(Verdict verdict) {
    super.publish(verdict);
    StateShares shares = store.shares;
    if (shares != null) {
      fromFirst(
          () -> {
            shares.allGather(store.weights);
            return true;
          });
    }
  }

  @Override
  public void clear() {
    merged.close();
    gathered.close();
    merged = Gradients.ofRows();
    gathered = Gradients.ofRows();
  }

  @Override
  Summed sum(List<ReplicaGradients> all) {
    RankMessages.Headers headers = fromFirst(() -> progress().awaitHeaders(StepTrailer.of(all)));
    StepHeader total = headers.total();
    if (Votes.halt(total.votes())) {
      return Summed.halted(total);
    }
    List<Contribution> contributions = ReplicaGradients.contributions(all, total.loss());
    while (nextBucket < slices.size()) {
      addNextBucket(contributions);
    }
    tables.forEach(table -> table.addTo(merged, contributions));
    List<Gradients> rows = barrier.exchange(replica, Workers.STEP, merged);
    List<StepTrailer> trailers =
        fromFirst(() -> messages.group.call(() -> receive(headers, all, rows)));
    Map<Integer, RowSum.OnHost> sums =
        tables.isEmpty()
            ? Map.of()
            : RowMerger.sums(tables, List.of(new Contribution(fromFirst(() -> gathered), 1)));
    BufferSums buffers =
        new BufferSums(
            buffersOf(all),
            StepTrailer.lengths(trailers),
            messages.group.rank(),
            messages.group::sum);
    sumsBuffers = trailers.stream().anyMatch(trailer -> !trailer.buffers().isEmpty());
    used = StepTrailer.used(trailers, total.loss());
    messages.exchange.complete(workers, used);
    return new Summed(
        total, used, sums, replica == 0 ? buffers : BufferSums.NONE, headers.busyNanos());
  }

  @Override
  double squares(Summed summed, List<Tensor> gradients, double clipNorm) {
    boolean divided = messages.exchange.dividesNorm();
    int dense = gradients.size() - summed.rows().size();
    List<Tensor> measured =
        new ArrayList<>(messages.exchange.measured(workers, gradients.subList(0, dense)));
    if (!divided || messages.group.rank() == 0) {
      // Every rank has all of the tables' rows.
      measured.addAll(gradients.subList(dense, gradients.size()));
    }
    double own = super.squares(summed, measured, clipNorm);
    if (!divided && clipNorm == Double.POSITIVE_INFINITY) {
      return own;
    }
    List<Packet.Reader> all = workers.gatherByRank(Workers.STEP, new Packet().put(own));
    // Ranks that each have the whole sum may round it differently, and would clip differently.
    return divided ? all.stream().mapToDouble(Packet.Reader::number).sum() : all.get(0).number();
  }

  private List<StepTrailer> receive(
      RankMessages.Headers headers, List<ReplicaGradients> all, List<Gradients> rows) {
    progress().finishBuckets();
    List<StepTrailer> trailers =
        headers.trailers().isEmpty()
            ? messages.exchangeTrailers(StepTrailer.of(all))
            : headers.trailers();
    if (!tables.isEmpty()) {
      new RowExchange(messages.group, tables, messages.wire).gather(rows, gathered);
    }
    return trailers;
  }

  private void addNextBucket(List<Contribution> contributions) {
    slices.get(nextBucket).add(contributions, true);
    progress().markSummed(nextBucket++);
  }

  private <T> T fromFirst(Supplier<T> work) {
    return barrier.fromFirst(replica, Workers.STEP, work);
  }

  private BucketProgress progress() {
    return requireNonNull(progress);
  }
}
