package dev.lockstep.tensor.internal.onednn;

import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What a product does to each element of its result, while that is still in a register.
 *
 * @param operand for one of two operands: a single number, or elements that lie like the result's
 */
public record PostOp(Kind kind, @Nullable Operand operand) {
  /** The operation, with oneDNN's code and parameter for it. */
  public enum Kind {
    /**
     * A steep hard swish, {@code x * clamp(1e30 x, 0, 1)}: oneDNN's own ReLU turns NaN into 0. This
     * one gives -0 below 0, and NaN for a product that has overflowed to minus infinity.
     */
    RELU(0x34, 1e30f),
    GELU(0x31, 0),
    SILU(0x2c, 1),
    ADD(0x1fff0, 0),
    MULTIPLY(0x1fff1, 0),
    /** Adds what the result's memory held. */
    ACCUMULATE(0, 1);

    final int algorithm;
    final float alpha;

    Kind(int algorithm, float alpha) {
      this.algorithm = algorithm;
      this.alpha = alpha;
    }
  }

  public PostOp map(UnaryOperator<Operand> change) {
    return operand == null || operand.geometry().numel() == 1
        ? this
        : new PostOp(kind, change.apply(operand));
  }
}
