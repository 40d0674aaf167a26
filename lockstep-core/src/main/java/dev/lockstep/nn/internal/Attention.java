package dev.lockstep.nn.internal;

import dev.lockstep.tensor.Tensor;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Scaled dot-product attention over {@code [rows, heads, length, width]}. */
public final class Attention {
  private Attention() {}

  /** {@code mask} is added to the scores. {@code dropout} is null unless it drops some weights. */
  public static Tensor of(
      Tensor query,
      Tensor key,
      Tensor value,
      @Nullable Tensor mask,
      @Nullable UnaryOperator<Tensor> dropout) {
    if (dropout == null) {
      return Tensor.call("scaled_dot_product_attention", query, key, value, mask).get(0);
    }
    // The fused kernel would draw its mask from the global generator.
    Tensor scores = query.mul(1 / Math.sqrt((double) query.size(3))).matmul(key.transpose(2, 3));
    Tensor weights =
        mask == null
            ? scores.softmax(-1)
            : Tensor.call("_safe_softmax", scores.add(mask), -1).get(0);
    return dropout.apply(weights).matmul(value);
  }
}
