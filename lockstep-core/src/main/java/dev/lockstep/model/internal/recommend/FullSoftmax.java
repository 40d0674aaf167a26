package dev.lockstep.model.internal.recommend;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.DeviceTensors;

/**
 * Cross-entropy over all items. It takes a few events at a time, and computes their gradients while
 * their scores are in the cache, so the whole matrix of scores is never held.
 */
final class FullSoftmax {
  private static final int SCORES_AT_ONCE = 1 << 21;
  private static final int LEAST_ROWS = 32;

  private FullSoftmax() {}

  /**
   * The sum over the events. {@code states} is {@code [events, width]}, and {@code items} {@code
   * [items, width]}.
   */
  static Tensor loss(Tensor states, Tensor items, long[] targets) {
    Tensor queries = states.detach().to(DType.FLOAT32);
    Tensor keys = items.detach().to(DType.FLOAT32);
    Tensor wanted = DeviceTensors.beside(Tensor.of(targets, targets.length, 1), queries);
    Tensor ofStates = queries.zerosLike();
    Tensor ofItems = keys.zerosLike();
    Tensor chances = wanted.to(DType.FLOAT32);
    long parts = Math.max(1, targets.length / Math.max(LEAST_ROWS, SCORES_AT_ONCE / keys.size(0)));
    for (long part = 0; part < parts; part++) {
      long start = part * targets.length / parts;
      long rows = (part + 1) * targets.length / parts - start;
      try (Scope scope = Scope.open()) {
        Tensor own = queries.narrow(0, start, rows);
        Tensor right = wanted.narrow(0, start, rows);
        Tensor shares = own.matmul(keys.transpose(0, 1)).to(DType.FLOAT32);
        Tensor.call("_softmax.out", shares, 1, false, shares);
        Tensor found = chances.narrow(0, start, rows).copyFrom(shares.gather(1, right));
        Tensor.call("scatter_.src", shares, 1, right, found.sub(1.0));
        Tensor.call("addmm_", ofStates.narrow(0, start, rows), shares, keys);
        Tensor.call("addmm_", ofItems, shares.transpose(0, 1), own);
      }
    }
    // Its value is 0, and its gradients are those above.
    Tensor linear = states.mul(ofStates).sum().add(items.mul(ofItems).sum());
    return linear.sub(linear.detach()).sub(chances.clamp(Float.MIN_NORMAL, 1).log().sum());
  }
}
