package dev.lockstep.services.internal.servers;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Packet;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.nn.internal.TensorBinding;
import dev.lockstep.strategy.internal.reduce.BufferSums;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.strategy.internal.weights.Verdict;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/**
 * The model's buffers, such as batch norm's statistics, which the chief keeps. Workers send the
 * sums of their updates. The code that applies them comes from the chief's own replicas, whose
 * buffers are these very ones.
 */
final class ChiefBuffers {
  private final List<Buffer> buffers;
  private final Map<Integer, BufferUpdates.Update> learnt = new ConcurrentHashMap<>();
  private volatile boolean taught;

  ChiefBuffers(Module model) {
    buffers = ReplicaModels.distinctBuffers(model);
  }

  /** For a worker: takes the chief's {@link #bytes}. */
  static void load(byte[] bytes, List<Buffer> into) {
    Packet.Reader in = new Packet.Reader(bytes);
    into.stream()
        .map(Buffer::tensor)
        .forEach(value -> value.copyFrom(Tensor.ofBytes(in.bytes(), value.dtype(), value.shape())));
  }

  void shareWith(List<Buffer> replicas) {
    IntStream.range(0, buffers.size())
        .forEach(index -> TensorBinding.bind(replicas.get(index), buffers.get(index).tensor()));
  }

  /** Takes the code from one step of one of the chief's replicas. */
  void learn(Map<Integer, BufferUpdates.Update> updates) {
    learnt.putAll(updates);
    taught = true;
  }

  /** Whether one of the chief's replicas must take a step before others do. */
  boolean isUntaught() {
    return !taught && !buffers.isEmpty();
  }

  /** Applies one step's sums, added up in the order given. */
  void apply(List<StepReport> reports, Verdict verdict) {
    List<Map<Integer, BufferUpdates.Update>> parts = new ArrayList<>();
    for (StepReport report : reports) {
      Map<Integer, BufferUpdates.Update> part = new TreeMap<>(learnt);
      part.keySet().retainAll(report.buffers().keySet());
      part.replaceAll(
          (index, update) -> update.with(Tensor.of(requireNonNull(report.buffers().get(index)))));
      parts.add(part);
    }
    BufferSums.local(parts).apply(buffers, verdict);
  }

  byte[] bytes() {
    Packet out = new Packet();
    buffers.forEach(buffer -> out.put(buffer.tensor().toBytes()));
    return out.bytes();
  }
}
