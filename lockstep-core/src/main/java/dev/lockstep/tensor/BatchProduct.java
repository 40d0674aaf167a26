package dev.lockstep.tensor;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.GradientHook;
import dev.lockstep.tensor.internal.GradientMode;
import dev.lockstep.tensor.internal.Handles;
import dev.lockstep.tensor.internal.ThreadContext;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.tensor.internal.loading.Mkl;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The products of many small matrices, as in attention. This build of libtorch multiplies a batch
 * one matrix at a time, at several times the cost of the arithmetic; MKL takes it in one call.
 *
 * <p>Autograd is shown a product over no columns, which costs it just zeros of the right shapes.
 * MKL then writes into those: the result now, and each gradient from a hook.
 */
final class BatchProduct {
  private static final long LEAST_MATRICES = 8;
  private static final long MOST_MULTIPLICATIONS = 1 << 19;

  /** A batch of matrices that are those of a contiguous tensor, or their transposes. */
  private record Operand(Tensor stored, boolean transposed) {
    static Operand of(Tensor batch) {
      boolean transposed = batch.handle().stride(-2) == 1 && batch.handle().stride(-1) != 1;
      Tensor stored = (transposed ? batch.transpose(-2, -1) : batch).contiguous();
      return new Operand(stored.reshape(-1, stored.size(-2), stored.size(-1)), transposed);
    }

    Operand transpose() {
      return new Operand(stored, !transposed);
    }

    Tensor values() {
      return transposed ? stored.transpose(1, 2) : stored;
    }

    Mkl.Matrices matrices() {
      long address = Handles.memoryOf(stored).address();
      return new Mkl.Matrices(address, (int) stored.size(1), (int) stored.size(2), transposed);
    }
  }

  private final Operand left;
  private final Operand right;
  private final long version;
  private @Nullable Operand gradient;

  private BatchProduct(Operand left, Operand right) {
    this.left = left;
    this.right = right;
    version = version();
  }

  /** Hooks need an owner, so where gradients are recorded it suits only a step's forward pass. */
  static boolean suits(Tensor a, Tensor b) {
    int dims = a.dim();
    if (dims < 3
        || b.dim() != dims
        || a.dtype() != DType.FLOAT32
        || b.dtype() != DType.FLOAT32
        || a.isSparse()
        || b.isSparse()) {
      return false;
    }
    long[] first = a.shape();
    long[] second = b.shape();
    long each = first[dims - 2] * first[dims - 1] * second[dims - 1];
    return Arrays.equals(first, 0, dims - 2, second, 0, dims - 2)
        && first[dims - 1] == second[dims - 2]
        && each > 0
        && each <= MOST_MULTIPLICATIONS
        && a.numel() >= LEAST_MATRICES * first[dims - 2] * first[dims - 1]
        && !Gpus.holds(a)
        && !Gpus.holds(b)
        && !ThreadContext.current().autocast
        && Libtorch.mkl().isPresent()
        && (!isRecorded(a, b) || ThreadContext.current().manualPass != null);
  }

  static Tensor of(Tensor a, Tensor b) {
    long[] shape = a.shape();
    shape[shape.length - 1] = b.size(-1);
    try (Scope scope = Scope.open()) {
      BatchProduct product = new BatchProduct(Operand.of(a), Operand.of(b));
      Tensor result =
          isRecorded(a, b)
              ? product.record()
              : Tensor.empty(DType.FLOAT32, product.left.stored().size(0), a.size(-2), b.size(-1));
      multiply(product.left, product.right, result);
      return scope.escape(result.reshape(shape));
    }
  }

  private static boolean isRecorded(Tensor a, Tensor b) {
    return (a.requiresGrad() || b.requiresGrad()) && GradientMode.isOn();
  }

  private Tensor record() {
    freeAfterPass(left.stored().keep()::close);
    freeAfterPass(right.stored().keep()::close);
    freeAfterPass(this::forgetGradient);
    Tensor noColumns = hooked(left, this::arrived, right::transpose, 2);
    Tensor noRows = hooked(right, left::transpose, this::arrived, 1);
    Tensor result = Operator.first("bmm", noColumns, noRows);
    hook(result, this::keepGradient);
    return result;
  }

  private void keepGradient(Tensor arriving) {
    forgetGradient();
    gradient = Operand.of(arriving);
    gradient.stored().keep();
  }

  /**
   * An operand with nothing along {@code dim}, through which its gradient is {@code a} times {@code
   * b}.
   */
  private static Tensor hooked(Operand operand, Supplier<Operand> a, Supplier<Operand> b, int dim) {
    Tensor view = Operator.first("alias", operand.stored());
    boolean transposed = operand.transposed();
    if (view.requiresGrad() && transposed) {
      hook(view, zeros -> fill(zeros, b.get().transpose(), a.get().transpose()));
    } else if (view.requiresGrad()) {
      hook(view, zeros -> fill(zeros, a.get(), b.get()));
    }
    return new Operand(view.narrow(transposed ? 3 - dim : dim, 0, 0), transposed).values();
  }

  private static void hook(Tensor tensor, Consumer<Tensor> action) {
    GradientHook<Tensor> hook = new GradientHook<>(action);
    freeAfterPass(hook::close);
    hook.attach(tensor);
  }

  private static void freeAfterPass(Runnable free) {
    requireNonNull(ThreadContext.current().manualPass).own(free);
  }

  private Operand arrived() {
    if (version != version()) {
      throw new LockstepException(
          "an operand of matmul was changed in place, and its gradient needs it");
    }
    return requireNonNull(gradient);
  }

  private long version() {
    return Handles.versionOf(left.stored()) + Handles.versionOf(right.stored());
  }

  private void forgetGradient() {
    if (gradient != null) {
      gradient.stored().close();
    }
  }

  /** A gradient that is itself being recorded is left to libtorch. */
  private static void fill(Tensor zeros, Operand a, Operand b) {
    if (GradientMode.isOn() || !zeros.isContiguous()) {
      // Their own graph would call the hooks again, with no gradient for them.
      Handles.of(zeros).detach_();
      zeros.addInPlace(Operator.first("bmm", a.values(), b.values()), 1);
    } else {
      multiply(a, b, zeros);
    }
  }

  private static void multiply(Operand a, Operand b, Tensor result) {
    int count = Math.toIntExact(result.size(0));
    Mkl.Matrices products = new Operand(result, false).matrices();
    Libtorch.mkl().orElseThrow().multiplyBatch(count, a.matrices(), b.matrices(), products);
  }
}
