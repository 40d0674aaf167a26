package dev.lockstep.nn.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.nn.Buffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The changes to buffers that one replica asks for during a step, held back until the step ends.
 */
public final class BufferUpdates implements AutoCloseable {
  private static final ThreadLocal<@Nullable BufferUpdates> COLLECTING = new ThreadLocal<>();

  /** See {@link Buffer#update}. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  public record Update(Buffer buffer, double[] sums, Consumer<double[]> change) {
    public Update plus(Update other) {
      Require.that(sums.length == other.sums.length, "the updates of one buffer differ in length");
      double[] total = new double[sums.length];
      Arrays.setAll(total, i -> sums[i] + other.sums[i]);
      return new Update(buffer, total, change);
    }
  }

  private final List<Update> updates = new ArrayList<>();

  private BufferUpdates() {}

  /** Holds back this thread's updates until closed. */
  public static BufferUpdates collect() {
    BufferUpdates updates = new BufferUpdates();
    COLLECTING.set(updates);
    return updates;
  }

  /** Holds the update back or, outside a trainer, applies it now. */
  public static void submit(Update update) {
    BufferUpdates collecting = COLLECTING.get();
    if (collecting == null) {
      update.change().accept(update.sums());
    } else {
      collecting.updates.add(update);
    }
  }

  /** Hands over what has been submitted since the last call. */
  public List<Update> drain() {
    List<Update> drained = List.copyOf(updates);
    updates.clear();
    return drained;
  }

  @Override
  public void close() {
    COLLECTING.remove();
  }
}
