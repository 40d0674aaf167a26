package dev.lockstep.nn.internal;

import dev.lockstep.graph.internal.Binding;
import dev.lockstep.graph.internal.Node;
import dev.lockstep.graph.internal.Op;
import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A loss term's sum, and as a second output its weight, each a double. Doubles keep row weights of
 * any scale from overflowing or vanishing.
 *
 * @param weighted whether the third input has each row's weight
 */
public record LossSum(boolean weighted) implements Op {
  /**
   * Adds the node.
   *
   * @param losses their first dimension counts the rows
   * @param counts how much each row counts, as float64, before its own weight
   */
  public static Value of(Value losses, Value counts, @Nullable Value weights) {
    long rows = losses.size(0);
    Geometry doubles = Geometry.contiguous(DType.FLOAT64, rows);
    List<Value> inputs =
        new ArrayList<>(
            List.of(losses.reshape(rows, -1).sum(1).contiguous(), counts.laidOut(doubles)));
    if (weights != null) {
      Undescribed.unlessFitting(weights.numel() == rows, losses, weights);
      inputs.add(weights.reshape(rows).laidOut(doubles));
    }
    Geometry number = Geometry.contiguous(DType.FLOAT64, 1);
    return losses
        .graph()
        .add(new LossSum(weights != null), inputs, List.of(number, number))
        .output();
  }

  /** Of which each element counts once. */
  public static Value ofMean(Value losses, @Nullable Value weights) {
    long rows = losses.size(0);
    long[] counts = LongStream.range(0, rows).map(row -> losses.numel() / rows).toArray();
    return of(losses, losses.graph().constant(counts, rows), weights);
  }

  @Override
  public void bind(Node node, Binding on) {
    FloatBuffer losses = on.bytes(node.input(0)).asFloatBuffer();
    DoubleBuffer counts = on.bytes(node.input(1)).asDoubleBuffer();
    DoubleBuffer weights = weighted ? on.bytes(node.input(2)).asDoubleBuffer() : null;
    DoubleBuffer total = on.bytes(node.output()).asDoubleBuffer();
    DoubleBuffer totalWeight = on.bytes(node.output(1)).asDoubleBuffer();
    on.run(
        () -> {
          double sum = 0;
          double count = 0;
          for (int row = 0; row < losses.limit(); row++) {
            double weight =
                weights == null ? 1 : Require.notNegative("a row's weight", weights.get(row));
            // A loss that has overflowed must not turn a weight of 0 into NaN.
            sum += weight == 0 ? 0 : weight * losses.get(row);
            count += weight * counts.get(row);
          }
          total.put(0, sum);
          totalWeight.put(0, count);
        });
  }

  /** {@code factor} is what the sum is multiplied by. */
  @Override
  public List<@Nullable Value> gradients(Node node, Value factor) {
    Value scaled = weighted ? node.input(2).mul(factor) : factor;
    return Op.some(scaled.to(DType.FLOAT32).expand(node.input(0).shape()));
  }
}
