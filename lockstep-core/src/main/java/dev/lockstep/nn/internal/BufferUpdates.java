package dev.lockstep.nn.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ThreadContext;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * The changes to buffers that one replica asks for during a step, held back until the step ends.
 */
public final class BufferUpdates implements AutoCloseable {

  private interface Change extends ThreadContext.Change {
    BufferState buffer();
  }

  /** See {@code Buffer.update}. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  public record Update(BufferState buffer, double[] sums, Consumer<double[]> change)
      implements Change {
    @Override
    public void apply() {
      change.accept(sums);
    }

    public Update plus(Update other) {
      Require.that(sums.length == other.sums.length, "the updates of one buffer differ in length");
      double[] total = new double[sums.length];
      Arrays.setAll(total, i -> sums[i] + other.sums[i]);
      return new Update(buffer, total, change);
    }
  }

  /** The same with float64 sums in a tensor, which a GPU need not be waited for to make or use. */
  public record OfTensors(BufferState buffer, Tensor sums, Consumer<Tensor> change)
      implements Change {
    @Override
    public void apply() {
      change.accept(sums);
    }

    public OfTensors plus(OfTensors other) {
      Require.that(
          sums.numel() == other.sums.numel(), "the updates of one buffer differ in length");
      return new OfTensors(buffer, sums.add(other.sums), change);
    }

    private Update onHost() {
      return new Update(
          buffer,
          sums.toDoubleArray(),
          totals -> {
            try (Tensor tensor = Tensor.of(totals)) {
              change.accept(tensor);
            }
          });
    }
  }

  private final List<Update> updates = new ArrayList<>();
  private final List<OfTensors> onGpu = new ArrayList<>();

  private BufferUpdates() {}

  /** Holds back this thread's updates until closed. */
  public static BufferUpdates collect() {
    BufferUpdates updates = new BufferUpdates();
    ThreadContext.current().atEndOfStep = updates::hold;
    return updates;
  }

  /** Holds the update back or, outside a trainer, applies it now. */
  public static void submit(Update update) {
    var atEndOfStep = ThreadContext.current().atEndOfStep;
    if (atEndOfStep == null) {
      update.apply();
    } else {
      atEndOfStep.accept(update);
    }
  }

  /** As {@link #submit(Update)}. */
  public static void submit(OfTensors update) {
    var atEndOfStep = ThreadContext.current().atEndOfStep;
    if (atEndOfStep != null && Gpus.holds(update.buffer().tensor())) {
      atEndOfStep.accept(
          new OfTensors(update.buffer(), update.sums().detach().keep(), update.change()));
    } else {
      submit(update.onHost());
    }
  }

  private void hold(ThreadContext.Change change) {
    if (change instanceof OfTensors update) {
      onGpu.add(update);
    } else if (change instanceof Update update) {
      updates.add(update);
    }
  }

  /**
   * As {@link #drainBy}, with all sums on a GPU and in the current scope. A change that runs on the
   * host may touch anything, so it first asks whether the step {@code isSkipped}.
   */
  public Map<Integer, OfTensors> drainTensorsBy(
      List<? extends BufferState> buffers, int gpu, BooleanSupplier isSkipped) {
    List<OfTensors> drained = new ArrayList<>();
    for (OfTensors each : onGpu) {
      drained.add(
          new OfTensors(
              each.buffer(), DeviceTensors.send(each.sums().detach(), gpu), each.change()));
      each.sums().close();
    }
    onGpu.clear();
    for (Update each : drain()) {
      drained.add(
          new OfTensors(
              each.buffer(),
              DeviceTensors.send(Tensor.of(each.sums()), gpu),
              totals -> {
                if (!isSkipped.getAsBoolean()) {
                  each.change().accept(totals.toDoubleArray());
                }
              }));
    }
    return byIndex(drained, buffers, OfTensors::plus);
  }

  /**
   * As {@link #drain}, added up for each of the model's buffers. Any other belongs to no shared
   * module, and is changed now.
   */
  public Map<Integer, Update> drainBy(List<? extends BufferState> buffers) {
    return byIndex(drain(), buffers, Update::plus);
  }

  private static <U extends Change> Map<Integer, U> byIndex(
      List<U> drained, List<? extends BufferState> buffers, BinaryOperator<U> plus) {
    Map<Integer, U> byIndex = new TreeMap<>();
    for (U update : drained) {
      int index = buffers.indexOf(update.buffer());
      if (index < 0) {
        update.apply();
      } else {
        byIndex.merge(index, update, plus);
      }
    }
    return byIndex;
  }

  /** Hands over what has been submitted since the last call. */
  public List<Update> drain() {
    List<Update> drained = List.copyOf(updates);
    updates.clear();
    return drained;
  }

  @Override
  public void close() {
    ThreadContext.current().atEndOfStep = null;
    onGpu.forEach(update -> update.sums().close());
  }
}
