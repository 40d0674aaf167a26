package dev.lockstep.model.internal.networks;

import dev.lockstep.graph.internal.Op;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Seeds;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.Map;

/** A hash of all of a row's inputs, whose top bits are well mixed. It is the same on any worker. */
final class RowHash {
  private RowHash() {}

  static Tensor of(Tensors inputs) {
    Tensor sum = Tensor.full(1, DType.INT64, 1);
    for (Map.Entry<String, Tensor> input : inputs.asMap().entrySet()) {
      Tensor rows = input.getValue().flatten(1).contiguous();
      Tensor bits = Tensor.call("view.dtype", rows, DType.INT32).get(0);
      sum = bits.mul(Tensor.of(odd(input.getKey().hashCode(), (int) bits.size(1)))).sum(1).add(sum);
    }
    return sum;
  }

  /** As {@link #of}, as nodes. */
  static Value describe(Map<String, Value> inputs) {
    Value any = inputs.values().iterator().next();
    Value sum = any.graph().constant(new long[] {1}, 1);
    for (Map.Entry<String, Value> input : inputs.entrySet()) {
      Op added =
          (node, on) -> {
            IntBuffer bits = on.bytes(node.input(0)).asIntBuffer();
            LongBuffer hashes = on.bytes(node.output()).asLongBuffer();
            long[] factors = odd(input.getKey().hashCode(), bits.limit() / hashes.limit());
            on.run(() -> hash(bits, factors, hashes));
          };
      sum = input.getValue().apply(added, Geometry.contiguous(DType.INT64, any.size(0))).add(sum);
    }
    return sum;
  }

  private static void hash(IntBuffer bits, long[] factors, LongBuffer hashes) {
    int[] own = new int[factors.length];
    for (int row = 0; row < hashes.limit(); row++) {
      bits.get(row * own.length, own);
      long sum = 0;
      for (int i = 0; i < own.length; i++) {
        sum += own[i] * factors[i];
      }
      hashes.put(row, sum);
    }
  }

  /** Odd numbers, whose products with others have well-mixed top bits. */
  static long[] odd(long seed, int count) {
    long[] odd = new long[count];
    Arrays.setAll(odd, i -> Seeds.next(seed, i) | 1);
    return odd;
  }
}
