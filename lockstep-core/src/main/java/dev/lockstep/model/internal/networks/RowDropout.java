package dev.lockstep.model.internal.networks;

import dev.lockstep.graph.internal.Activation;
import dev.lockstep.graph.internal.Op;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ThreadRandom;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.nio.LongBuffer;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;

/**
 * Dropout whose masks follow from the seed, the step and a row's own inputs. So they are the same
 * on whichever worker the row is, and equal rows get equal ones.
 *
 * <p>A mask is a window on one long random sequence, at a place that the row's hash picks. Copying
 * that is far cheaper than drawing it, and a GPU need not be waited for.
 */
final class RowDropout {
  private static final int PLACE_BITS = 14;
  private static final int PLACES = 1 << PLACE_BITS;

  private final double probability;
  private final int members;
  private float[] sequence = {};

  RowDropout(double probability, int members) {
    this.probability = probability;
    this.members = members;
  }

  /** Each call of the result drops anew from a batch's {@code [members, rows, width]}. */
  UnaryOperator<Tensor> masksOf(Tensors inputs) {
    Tensor hashes = RowHash.of(inputs);
    SplittableRandom layers = new SplittableRandom(ThreadRandom.sharedSeed());
    return activations -> {
      int width = (int) activations.size(2);
      Tensor mixed = Tensor.of(RowHash.odd(layers.nextLong(), members)).unsqueeze(1).mul(hashes);
      Tensor top =
          Tensor.call("bitwise_right_shift.Tensor_Scalar", mixed, Long.SIZE - PLACE_BITS).get(0);
      Tensor values = DeviceTensors.beside(Tensor.of(sequence(PLACES + width)), hashes);
      Tensor windows = Tensor.call("unfold", values, 0, width, 1).get(0);
      Tensor masks = windows.indexSelect(0, top.add(PLACES / 2L).reshape(-1));
      return activations.mul(masks.reshape(activations.shape()).to(activations.dtype()));
    };
  }

  /** As {@link #masksOf}, as nodes. */
  UnaryOperator<Value> describe(Map<String, Value> inputs) {
    Value hashes = RowHash.describe(inputs);
    int[] layers = {0};
    return activations -> {
      int layer = layers[0]++;
      Op placed =
          (node, on) -> {
            LongBuffer rows = on.bytes(hashes).asLongBuffer();
            LongBuffer places = on.bytes(node.output()).asLongBuffer();
            on.run(() -> place(rows, layer, places));
          };
      int width = (int) activations.size(2);
      Op copied =
          (node, on) -> {
            Tensor windows =
                Tensor.call("unfold", Tensor.of(sequence(PLACES + width)), 0, width, 1).get(0);
            on.call(
                "index_select.out",
                windows,
                0,
                node.input(0),
                on.tensor(node.output()).reshape(-1, width));
          };
      Value masks =
          hashes
              .apply(placed, Geometry.contiguous(DType.INT64, members * hashes.numel()))
              .apply(copied, Geometry.contiguous(DType.FLOAT32, activations.shape()));
      return Activation.dropped(activations, masks, 1 / (1 - probability));
    };
  }

  /** Where each member's window for each row starts. */
  private void place(LongBuffer hashes, int layer, LongBuffer places) {
    long seed = new SplittableRandom(ThreadRandom.sharedSeed()).longs(layer + 1L).toArray()[layer];
    int rows = hashes.limit();
    long[] factors = RowHash.odd(seed, members);
    for (int member = 0; member < members; member++) {
      for (int row = 0; row < rows; row++) {
        places.put(
            member * rows + row,
            ((factors[member] * hashes.get(row)) >> (Long.SIZE - PLACE_BITS)) + PLACES / 2);
      }
    }
  }

  /** It has at least this length, and always starts the same. */
  private synchronized float[] sequence(int length) {
    if (sequence.length < length) {
      SplittableRandom random = new SplittableRandom(0);
      sequence = new float[length];
      for (int i = 0; i < length; i++) {
        sequence[i] = random.nextDouble() < probability ? 0 : (float) (1 / (1 - probability));
      }
    }
    return sequence;
  }
}
