package dev.lockstep.optim.internal;

import dev.lockstep.tensor.Tensor;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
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

  /** Makes a change, and has the GPU undo it in {@code written} if this step is skipped. */
  public void guard(Collection<Tensor> written, Runnable change) {
    List<Tensor> old = written.stream().map(Tensor::copy).toList();
    change.run();
    Tensor skipped = now.gt(0);
    Iterator<Tensor> copies = old.iterator();
    written.forEach(each -> Tensor.call("where.self_out", skipped, copies.next(), each, each));
  }
}
