package dev.lockstep.optim.internal;

import dev.lockstep.optim.Adagrad;
import dev.lockstep.optim.Adam;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.RmsProp;
import dev.lockstep.optim.Sgd;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lets a GPU decide whether an update takes place. The fused kernels look here; any other
 * optimizer's update is made, and then undone.
 *
 * @param now a scalar that is 1 to skip this update, and else 0
 * @param before a scalar: how many of the steps that the host has counted were skipped
 */
public record Skipping(Tensor now, Optional<Tensor> before) {
  private static final ThreadLocal<@Nullable Skipping> CURRENT = new ThreadLocal<>();

  public static Optional<Skipping> current() {
    return Optional.ofNullable(CURRENT.get());
  }

  /** As {@link Optimizer#update}, in the current scope. */
  public void update(
      Optimizer optimizer, Tensor weights, Tensor gradient, Tensors state, long step, double rate) {
    if (optimizer instanceof Adam || optimizer instanceof Sgd || optimizer instanceof Adagrad) {
      CURRENT.set(this);
      try {
        optimizer.update(weights, gradient, state, step, rate);
      } finally {
        CURRENT.remove();
      }
      return;
    }
    // RMSprop takes no notice of the count, and need not wait for it.
    long count = optimizer instanceof RmsProp ? step : applied(step);
    guard(
        Stream.concat(Stream.of(weights), state.asMap().values().stream()).toList(),
        () -> optimizer.update(weights, gradient, state, count, rate));
  }

  /** {@code step} less those that were skipped. Where any may have been, it waits for the GPU. */
  public long applied(long step) {
    return before.map(skipped -> Math.max(1, step - (long) skipped.item())).orElse(step);
  }

  /** Makes a change, and has the GPU undo it in {@code written} if this step is skipped. */
  public void guard(List<Tensor> written, Runnable change) {
    List<Tensor> old = written.stream().map(Tensor::copy).toList();
    change.run();
    Tensor skipped = now.gt(0);
    for (int i = 0; i < old.size(); i++) {
      Tensor.call("where.self_out", skipped, old.get(i), written.get(i), written.get(i));
    }
  }
}
