package dev.lockstep.optim.internal;

import dev.lockstep.tensor.Tensor;
import java.util.Collection;
import java.util.Iterator;
import java.util.Optional;

/**
 * Lets a GPU decide whether an update takes place.
 *
 * @param now a scalar that is 1 to skip this update, and else 0
 * @param before a scalar: how many of the steps that the host has counted were skipped
 */
public record Skipping(Tensor now, Optional<Tensor> before) {
  /** {@code step} less those that were skipped. Where any may have been, it waits for the GPU. */
  public long applied(long step) {
    return before.map(skipped -> Math.max(1, step - (long) skipped.item())).orElse(step);
  }

  /**
   * Before a change to {@code written}. Returns what to run after it, which has the GPU undo the
   * change if this step is skipped.
   */
  public Runnable guard(Collection<Tensor> written) {
    Iterator<Tensor> old = written.stream().map(Tensor::copy).toList().iterator();
    Tensor skipped = now.gt(0);
    return () ->
        written.forEach(each -> Tensor.call("where.self_out", skipped, old.next(), each, each));
  }
}
