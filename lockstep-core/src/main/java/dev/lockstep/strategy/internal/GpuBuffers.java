package dev.lockstep.strategy.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Require;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.optim.internal.Skipping;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Adds up the buffers' updates on the GPUs, and leaves every replica with the same buffers. */
final class GpuBuffers {
  private final List<Buffer> buffers;
  private final Workers workers;
  private final int place;
  private final Consumer<Tensor> allReduce;

  /** Null but while the changes run. */
  private @Nullable Skipping skipping;

  GpuBuffers(Module model, Workers workers, int place, Consumer<Tensor> allReduce) {
    buffers = model.buffers().values().stream().distinct().toList();
    this.workers = workers;
    this.place = place;
    this.allReduce = allReduce;
  }

  /** This worker's updates by buffer, in the current scope. */
  Map<Integer, BufferUpdates.OfTensors> drain(BufferUpdates updates) {
    return updates.drainTensorsBy(
        buffers, place, () -> skipping != null && skipping.now().item() > 0);
  }

  /** Of each buffer's update, or -1 where it has none. */
  long[] lengths(Map<Integer, BufferUpdates.OfTensors> own) {
    return IntStream.range(0, buffers.size())
        .mapToLong(index -> own.containsKey(index) ? own.get(index).sums().numel() : -1)
        .toArray();
  }

  /** Unless the step is skipped. {@code lengths} are all workers'. */
  void apply(Map<Integer, BufferUpdates.OfTensors> own, List<long[]> lengths, Skipping verdict) {
    if (lengths.stream().flatMapToLong(Arrays::stream).anyMatch(length -> length >= 0)) {
      skipping = verdict;
      try {
        verdict.guard(buffers.stream().map(Buffer::tensor).toList(), () -> change(own, lengths));
      } finally {
        skipping = null;
      }
    }
  }

  /**
   * Only a worker that asked for a change has the code for it. Where one did not, as with no rows,
   * the first that did sends its buffers.
   */
  private void change(Map<Integer, BufferUpdates.OfTensors> own, List<long[]> lengths) {
    Map<Integer, List<Runnable>> byMaker = new TreeMap<>();
    for (int index = 0; index < buffers.size(); index++) {
      int buffer = index;
      int[] askers =
          IntStream.range(0, lengths.size())
              .filter(worker -> lengths.get(worker)[buffer] >= 0)
              .toArray();
      if (askers.length > 0) {
        long length = lengths.get(askers[0])[buffer];
        Require.that(
            Arrays.stream(askers).allMatch(worker -> lengths.get(worker)[buffer] == length),
            "the updates of one buffer differ in length");
        BufferUpdates.OfTensors update = own.get(buffer);
        Tensor sums =
            update != null ? update.sums() : DeviceTensors.full(place, 0, length).to(DType.FLOAT64);
        allReduce.accept(sums);
        byMaker
            .computeIfAbsent(
                askers.length == lengths.size() ? -1 : askers[0], maker -> new ArrayList<>())
            .add(() -> requireNonNull(update).change().accept(sums));
      }
    }
    byMaker.forEach(
        (maker, changes) -> {
          if (maker < 0 || maker == workers.worker()) {
            changes.forEach(Runnable::run);
          }
          if (maker >= 0) {
            buffers.forEach(buffer -> takeFrom(maker, buffer.tensor()));
          }
        });
  }

  private void takeFrom(int maker, Tensor buffer) {
    Tensor wide =
        buffer.to(buffer.dtype().isFloatingPoint() ? DType.FLOAT64 : DType.INT64).contiguous();
    Tensor sent = maker == workers.worker() ? wide : wide.zerosLike();
    allReduce.accept(sent);
    buffer.copyFrom(sent);
  }
}
