package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Packet;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.strategy.Compression;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.strategy.internal.weights.StateShares;
import dev.lockstep.tensor.DType;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What one rank sends and receives in its steps. Each step is a header, the buckets in order, the
 * trailers unless the header had them all, the tables' rows, any factors of PowerSGD, the norm if
 * it is needed, the buffers' sums, and any shares of the new weights.
 */
public final class RankMessages {
  /**
   * What the first messages of a step say together.
   *
   * @param trailers every rank's, or empty if any had not finished backward
   */
  record Headers(StepHeader total, List<Long> busyNanos, List<StepTrailer> trailers) {}

  final Group group;
  final List<Bucket> buckets;
  final DType wire;
  final GradientExchange exchange;

  /** Whether buckets leave during backward. The header then leaves before it. */
  final boolean overlaps;

  private final List<Parameter> parameters;
  private final int replicas;
  private @Nullable BucketProgress progress;
  private long busyBefore;

  /** Its views live in the current scope. {@code powerSgd} is null for any other compression. */
  public RankMessages(
      Group group,
      SharedWeights shared,
      Module model,
      int replicas,
      Compression compression,
      @Nullable PowerSgd powerSgd,
      long bucketBytes) {
    this.group = group;
    this.replicas = replicas;
    parameters = ReplicaModels.distinctParameters(model);
    buckets = Bucket.divide(shared, bucketBytes);
    wire = wireOf(compression);
    StateShares shares = shared.store.shares;
    if (powerSgd != null) {
      exchange = new PowerSgdExchange(group, powerSgd, replicas);
    } else if (shares != null) {
      exchange = new GradientExchange.ReduceScatter(group, wire, shares);
    } else {
      exchange = new GradientExchange.AllReduce(group, wire);
    }
    // Such a layer sends during backward too, and the two would interleave differently on each
    // rank.
    overlaps = buckets.size() > 1 && !ReplicaModels.isSynchronised(model);
  }

  static DType wireOf(Compression compression) {
    return switch (compression) {
      case NONE, POWERSGD -> DType.FLOAT32;
      case FP16 -> DType.FLOAT16;
      case BF16 -> DType.BFLOAT16;
    };
  }

  /** The state that the replicas share during their step of this number. */
  synchronized BucketProgress progressOf(long number) {
    if (progress == null || progress.number != number) {
      progress = new BucketProgress(number, this, replicas);
    }
    return progress;
  }

  Headers exchangeHeaders(StepHeader own, @Nullable StepTrailer trailer) {
    BitSet frozen = new BitSet();
    IntStream.range(0, parameters.size())
        .filter(index -> parameters.get(index).isFrozen())
        .forEach(frozen::set);
    long busy = System.nanoTime() - group.detector().waitedNanos();
    Packet out = own.write(new Packet()).put(busyBefore == 0 ? 0 : busy - busyBefore);
    busyBefore = busy;
    String purpose =
        frozen.isEmpty()
            ? Workers.STEP
            : Workers.STEP + " with the parameters " + frozen + " frozen";
    List<Packet.Reader> all =
        Packet.readers(
            group.exchange(purpose, (trailer == null ? out : trailer.write(out)).bytes()));
    return new Headers(
        StepHeader.of(all.stream().map(StepHeader::read).toList()),
        all.stream().map(Packet.Reader::whole).toList(),
        all.stream().allMatch(Packet.Reader::hasMore)
            ? all.stream().map(StepTrailer::read).toList()
            : List.of());
  }

  List<StepTrailer> exchangeTrailers(StepTrailer own) {
    return Packet.readers(group.exchange(Workers.STEP, own.write(new Packet()).bytes())).stream()
        .map(StepTrailer::read)
        .toList();
  }

  /** Returns true, to be a supplier. */
  boolean sendBucket(int bucket) {
    exchange.send(buckets.get(bucket).gradient());
    return true;
  }
}
