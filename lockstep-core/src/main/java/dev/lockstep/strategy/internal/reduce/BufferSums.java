package dev.lockstep.strategy.internal.reduce;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.internal.BufferUpdates.Update;
import dev.lockstep.strategy.internal.weights.Verdict;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * A step's changes to the model's buffers. Each is made once, from the sums of all peers: those who
 * have their own copy of the buffers.
 *
 * @param own this peer's updates, by buffer, in replica order
 * @param lengths those of each peer's sums, by buffer
 * @param allReduce adds up a contiguous tensor over the peers, in place
 */
public record BufferSums(
    List<Map<Integer, Update>> own,
    List<Map<Integer, Integer>> lengths,
    int peer,
    Consumer<Tensor> allReduce) {
  /** For a replica whose buffers another changes. */
  public static final BufferSums NONE = local(List.of());

  /** For the only copy of the buffers. */
  public static BufferSums local(List<Map<Integer, Update>> own) {
    Map<Integer, Integer> lengths = new TreeMap<>();
    own.forEach(part -> part.forEach((index, update) -> lengths.put(index, update.length())));
    return new BufferSums(own, List.of(lengths), 0, sums -> {});
  }

  /** In the current scope, while nothing reads the buffers. All peers call it. */
  public void apply(List<Buffer> buffers, Verdict verdict) {
    Map<Integer, Integer> all = new TreeMap<>();
    for (Map<Integer, Integer> each : lengths) {
      each.forEach(
          (index, length) ->
              Update.requireAlike(all.computeIfAbsent(index, first -> length), length));
    }
    if (all.isEmpty()) {
      return;
    }
    Map<Integer, Update> updates = new TreeMap<>();
    own.forEach(
        part -> part.forEach((index, update) -> updates.merge(index, update, Update::plus)));
    List<Tensor> parts = new ArrayList<>();
    for (int index : all.keySet()) {
      Update update = updates.get(index);
      parts.add(
          update != null
              ? update.sums()
              : zeros(requireNonNull(all.get(index)), buffers.get(index)));
    }
    Tensor totals = Tensor.cat(parts, 0);
    allReduce.accept(totals);

    Map<Integer, List<Runnable>> byMaker = new TreeMap<>();
    long start = 0;
    for (Map.Entry<Integer, Integer> each : all.entrySet()) {
      Tensor total = totals.narrow(0, start, each.getValue());
      start += each.getValue();
      byMaker
          .computeIfAbsent(makerOf(each.getKey()), maker -> new ArrayList<>())
          .add(() -> change(requireNonNull(updates.get(each.getKey())), total, verdict));
    }
    List<Tensor> values = buffers.stream().map(Buffer::tensor).toList();
    Runnable undoIfSkipped = verdict.guard(values);
    // Buffers that still have to travel are put back if a peer is lost meanwhile.
    List<Tensor> before =
        byMaker.keySet().equals(Set.of(-1))
            ? List.of()
            : values.stream().map(Tensor::copy).toList();
    try {
      byMaker.forEach((maker, changes) -> make(maker, changes, values));
    } catch (LockstepException e) {
      IntStream.range(0, before.size())
          .forEach(index -> values.get(index).copyFrom(before.get(index)));
      throw e;
    }
    undoIfSkipped.run();
  }

  /**
   * Only a peer that asked for a change has the code for it. Where one did not, as with no rows,
   * the first that did makes the change and sends its buffers. It is -1 where all did.
   */
  private int makerOf(int buffer) {
    int[] askers =
        IntStream.range(0, lengths.size())
            .filter(each -> lengths.get(each).containsKey(buffer))
            .toArray();
    return askers.length == lengths.size() ? -1 : askers[0];
  }

  /** A user's change may touch anything, so no GPU could undo it. */
  private static void change(Update update, Tensor total, Verdict verdict) {
    if (!update.onHost() || !verdict.skips()) {
      update.change().accept(total);
    }
  }

  private void takeFrom(int maker, Tensor buffer) {
    Tensor wide =
        buffer.to(buffer.dtype().isFloatingPoint() ? DType.FLOAT64 : DType.INT64).contiguous();
    Tensor sent = maker == peer ? wide : wide.zerosLike();
    allReduce.accept(sent);
    buffer.copyFrom(sent);
  }

  private static Tensor zeros(int length, Buffer beside) {
    return DeviceTensors.full(Gpus.of(beside.tensor()), 0, length).to(DType.FLOAT64);
  }

  private void make(int maker, List<Runnable> changes, List<Tensor> buffers) {
    if (maker < 0 || maker == peer) {
      changes.forEach(Runnable::run);
    }
    if (maker >= 0) {
      buffers.forEach(buffer -> takeFrom(maker, buffer));
    }
  }
}
