package dev.lockstep.nn.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ThreadContext;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * The changes to buffers that one replica asks for during a step, held back until the step ends.
 */
public final class BufferUpdates implements AutoCloseable {
  /**
   * See {@code Buffer.update}.
   *
   * @param sums a float64 vector, which a GPU need not be waited for to make or use
   * @param onHost whether {@code change} reads the totals on the host
   */
  public record Update(BufferState buffer, Tensor sums, Consumer<Tensor> change, boolean onHost)
      implements ThreadContext.Change {
    public static void requireAlike(int length, int other) {
      Require.that(length == other, "the updates of one buffer differ in length");
    }

    public int length() {
      return (int) sums.numel();
    }

    public Update with(Tensor other) {
      return new Update(buffer, other, change, onHost);
    }

    /** In the current scope. */
    public Update plus(Update other) {
      requireAlike(length(), other.length());
      return with(sums.add(other.sums));
    }

    @Override
    public void apply() {
      change.accept(sums);
    }
  }

  private final List<Update> held = new ArrayList<>();

  /** Other replicas read them, so they belong to no scope: an exception must not free them. */
  private final List<Tensor> handedOver = new ArrayList<>();

  private BufferUpdates() {}

  /** Holds back this thread's updates until closed. */
  public static BufferUpdates collect() {
    BufferUpdates updates = new BufferUpdates();
    ThreadContext.current().atEndOfStep = change -> updates.held.add((Update) change);
    return updates;
  }

  /** Holds the update back or, outside a trainer, applies it now. */
  public static void submit(
      BufferState buffer, Tensor sums, Consumer<Tensor> change, boolean onHost) {
    var atEndOfStep = ThreadContext.current().atEndOfStep;
    Update update =
        new Update(buffer, DeviceTensors.beside(sums.detach(), buffer.tensor()), change, onHost);
    if (atEndOfStep == null) {
      update.apply();
    } else {
      update.sums().keep();
      atEndOfStep.accept(update);
    }
  }

  /**
   * What has been submitted since the last call, added up by the index of each of the model's
   * buffers. It lives until the next call. Any other buffer belongs to no shared module, and is
   * changed now.
   */
  public Map<Integer, Update> drainBy(List<? extends BufferState> buffers) {
    freeHandedOver();
    Map<Integer, Update> byIndex = new TreeMap<>();
    List<Update> drained = List.copyOf(held);
    held.clear();
    for (Update update : drained) {
      handedOver.add(update.sums());
      int index = buffers.indexOf(update.buffer());
      if (index < 0) {
        update.apply();
      } else if (byIndex.containsKey(index)) {
        handedOver.add(byIndex.merge(index, update, Update::plus).sums().keep());
      } else {
        byIndex.put(index, update);
      }
    }
    return byIndex;
  }

  /** Any thread may call it, once no replica is reading the last step's updates. */
  public void free() {
    freeHandedOver();
    held.forEach(update -> update.sums().close());
    held.clear();
  }

  @Override
  public void close() {
    ThreadContext.current().atEndOfStep = null;
  }

  private void freeHandedOver() {
    handedOver.forEach(Tensor::close);
    handedOver.clear();
  }
}
