package dev.lockstep.strategy.internal;

import dev.lockstep.comm.Reduction;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Packet;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.strategy.Compression;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What one rank sends and receives in its steps. Each step is a header, the buckets in order, the
 * closings unless the header had them all, the tables' rows, and the buffers' sums.
 */
public final class Network {
  /**
   * The first message of a step.
   *
   * @param closings every rank's, or empty if any had not finished backward
   */
  record Header(Opening total, List<Long> busyNanos, List<Closing> closings) {}

  final Group group;
  final List<Bucket> buckets;
  final DType wire;

  /** Whether buckets leave during backward. The header then leaves before it. */
  final boolean overlaps;

  private final List<Parameter> parameters;
  private final int replicas;
  private @Nullable Round round;
  private long busyBefore;

  /** The buckets' views live in the current scope. */
  public Network(
      Group group,
      SharedWeights shared,
      Module model,
      int replicas,
      Compression compression,
      long bucketBytes) {
    this.group = group;
    this.replicas = replicas;
    parameters = ReplicaModels.distinctParameters(model);
    buckets = Bucket.divide(shared, bucketBytes);
    wire = wireOf(compression);
    // Such a layer sends during backward too, and the two would interleave differently on each
    // rank.
    overlaps = buckets.size() > 1 && !ReplicaModels.isSynchronised(model);
  }

  static DType wireOf(Compression compression) {
    return switch (compression) {
      case NONE -> DType.FLOAT32;
      case FP16 -> DType.FLOAT16;
      case BF16 -> DType.BFLOAT16;
    };
  }

  /** The state that the replicas share during their step of this number. */
  synchronized Round round(long number) {
    if (round == null || round.number != number) {
      round = new Round(number, this, replicas);
    }
    return round;
  }

  Header exchangeHeader(Opening own, @Nullable Closing closing) {
    BitSet frozen = new BitSet();
    IntStream.range(0, parameters.size())
        .filter(index -> parameters.get(index).isFrozen())
        .forEach(frozen::set);
    long busy = System.nanoTime() - group.session().watch().waitedNanos();
    Packet out = own.write(new Packet()).put(busyBefore == 0 ? 0 : busy - busyBefore);
    busyBefore = busy;
    String purpose =
        frozen.isEmpty()
            ? ReplicaStep.STEP
            : ReplicaStep.STEP + " with the parameters " + frozen + " frozen";
    List<Packet.Reader> all =
        readers(group.exchange(purpose, (closing == null ? out : closing.write(out)).bytes()));
    return new Header(
        Opening.of(all.stream().map(Opening::read).toList()),
        all.stream().map(Packet.Reader::whole).toList(),
        all.stream().allMatch(Packet.Reader::hasMore)
            ? all.stream().map(Closing::read).toList()
            : List.of());
  }

  List<Closing> exchangeClosings(Closing own) {
    return readers(group.exchange(ReplicaStep.STEP, own.write(new Packet()).bytes())).stream()
        .map(Closing::read)
        .toList();
  }

  /** Returns true, to be a supplier. */
  boolean allReduce(int bucket) {
    Tensor gradient = buckets.get(bucket).gradient();
    if (wire == DType.FLOAT32) {
      group.transport().allReduce(gradient, Reduction.SUM);
      return true;
    }
    try (Tensor narrow = gradient.to(wire)) {
      group.transport().allReduce(narrow, Reduction.SUM);
      gradient.copyFrom(narrow);
      return true;
    }
  }

  private static List<Packet.Reader> readers(List<byte[]> packets) {
    return packets.stream().map(Packet.Reader::new).toList();
  }
}
