package dev.lockstep.tensor;

import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.Libtorch;
import dev.lockstep.tensor.internal.ManualGradients;
import dev.lockstep.tensor.internal.Mkl;

/**
 * The products of many small matrices with their own transposes. This build of libtorch multiplies
 * a batch one matrix at a time, at several times the cost of the arithmetic; MKL takes it in one
 * call.
 */
final class Gram {
  private Gram() {}

  static Tensor of(Tensor batch) {
    Tensor input =
        batch.dim() == 3
                && batch.dtype() == DType.FLOAT32
                && batch.numel() > 0
                && !Gpus.holds(batch)
            ? batch.contiguous().reshape(batch.shape())
            : null;
    boolean recorded = batch.requiresGrad() && org.bytedeco.pytorch.GradMode.is_enabled();
    if (input == null || Libtorch.mkl().isEmpty() || (recorded && !ManualGradients.isOpen())) {
      return batch.matmul(batch.transpose(-2, -1));
    }
    Tensor products = Tensor.empty(DType.FLOAT32, input.size(0), input.size(1), input.size(1));
    multiply(input, false, input, true, 0, products);
    if (!recorded) {
      return products;
    }
    Tensor leaf = products.requireGrad();
    ManualGradients.add(new ManualGradients.Node(input, leaf, Gram::backward));
    return leaf.reshape(leaf.shape());
  }

  private static Tensor backward(Tensor input, Tensor outputGradient) {
    Tensor gradient = outputGradient.contiguous();
    Tensor result = Tensor.empty(DType.FLOAT32, input.shape());
    multiply(gradient, false, input, false, 0, result);
    multiply(gradient, true, input, false, 1, result);
    return result;
  }

  private static void multiply(
      Tensor a, boolean transposeA, Tensor b, boolean transposeB, float kept, Tensor result) {
    try {
      Libtorch.mkl()
          .orElseThrow()
          .multiplyBatch(
              Math.toIntExact(a.size(0)),
              matrices(a, transposeA),
              matrices(b, transposeB),
              kept,
              matrices(result, false));
    } finally {
      java.lang.ref.Reference.reachabilityFence(a);
      java.lang.ref.Reference.reachabilityFence(b);
    }
  }

  private static Mkl.Matrices matrices(Tensor batch, boolean transposed) {
    return new Mkl.Matrices(
        batch.handle().data_ptr().address(),
        Math.toIntExact(batch.size(1)),
        Math.toIntExact(batch.size(2)),
        transposed);
  }
}
