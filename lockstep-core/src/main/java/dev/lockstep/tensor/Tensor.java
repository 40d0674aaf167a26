package dev.lockstep.tensor;

import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.Handles;
import dev.lockstep.tensor.internal.NativeCalls;
import dev.lockstep.tensor.internal.NativeTensor;
import dev.lockstep.tensor.internal.TensorArena;
import dev.lockstep.tensor.internal.ThreadRandom;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * An array of numbers in native memory. Operations have PyTorch's names and meaning, and record
 * themselves for {@link Autograd}. {@link #call} reaches every operator that has no method here.
 *
 * <p>A tensor is freed when its {@link Scope} closes, or by {@link #close}; using it afterwards
 * throws {@link IllegalStateException}. Views share memory, which lasts as long as any of them.
 * Threads may read a tensor together, but none may free it while another uses it.
 */
public final class Tensor extends NativeTensor implements AutoCloseable {
  /** It never changes, and the binding makes an object each time that it is asked. */
  private @Nullable DType dtype;

  private Tensor(org.bytedeco.pytorch.Tensor handle) {
    super(handle, Tensor::borrowed);
  }

  /**
   * Calls any libtorch operator, such as {@code call("cumprod", x, 0)}.
   *
   * @param operator its name, with the overload if it has one: {@code "xlogy.Tensor"}
   * @param arguments in the order of its schema: tensors, numbers, booleans, strings, {@link
   *     DType}s, and arrays or lists of those. A tensor of the JavaCPP binding serves as one of
   *     ours. Null or left out means the default; a generator defaults to this thread's.
   * @return its results, with lists flattened and numbers as scalar tensors; for an in-place
   *     operator, the very tensor that it changed
   */
  public static List<Tensor> call(String operator, @Nullable Object... arguments) {
    return Operator.all(operator, arguments);
  }

  /** Seeds this thread's random operations and initial weights. A trainer does so by itself. */
  public static void manualSeed(long seed) {
    ThreadRandom.seed(seed);
  }

  // Creation

  /** A copy of the values, in row-major order; one-dimensional if no shape is given. */
  public static Tensor of(float[] values, long... shape) {
    return Elements.of(values, shape.length == 0 ? new long[] {values.length} : shape);
  }

  public static Tensor of(double[] values, long... shape) {
    return Elements.of(values, shape.length == 0 ? new long[] {values.length} : shape);
  }

  public static Tensor of(long[] values, long... shape) {
    return Elements.of(values, shape.length == 0 ? new long[] {values.length} : shape);
  }

  /** A copy of little-endian elements. */
  public static Tensor ofBytes(byte[] bytes, DType type, long... shape) {
    return Elements.of(bytes, type, shape);
  }

  public static Tensor scalar(double value) {
    return Operator.first("scalar_tensor", value, DType.FLOAT32);
  }

  /** A tensor whose elements are whatever the memory held. */
  public static Tensor empty(DType type, long... shape) {
    return Elements.allocate(type, shape);
  }

  public static Tensor zeros(long... shape) {
    return Operator.first("zeros", shape);
  }

  public static Tensor ones(long... shape) {
    return Operator.first("ones", shape);
  }

  public static Tensor full(double value, DType type, long... shape) {
    return Operator.first("full", shape, value, type);
  }

  /** The integers from 0 up to {@code count}, which is excluded. */
  public static Tensor arange(long count) {
    return Operator.first("arange", count);
  }

  /** Uniform from 0 to 1. */
  public static Tensor rand(long... shape) {
    return Operator.first("rand.generator", shape);
  }

  /** Standard normal. */
  public static Tensor randn(long... shape) {
    return Operator.first("randn.generator", shape);
  }

  /** Uniform integers from {@code low} up to {@code high}, which is excluded. */
  public static Tensor randint(long low, long high, long... shape) {
    return Operator.first("randint.low_generator", low, high, shape);
  }

  public static Tensor cat(List<Tensor> tensors, int dim) {
    return Operator.first("cat", tensors, dim);
  }

  public static Tensor stack(List<Tensor> tensors, int dim) {
    return Operator.first("stack", tensors, dim);
  }

  public static Tensor where(Tensor condition, Tensor then, Tensor otherwise) {
    return Operator.first("where.self", condition, then, otherwise);
  }

  public static Tensor einsum(String equation, Tensor... operands) {
    return Operator.first("einsum", equation, operands);
  }

  public Tensor zerosLike() {
    return Operator.first("zeros_like", this);
  }

  public Tensor onesLike() {
    return Operator.first("ones_like", this);
  }

  // Properties and contents

  public long[] shape() {
    var alive = handle();
    long[] shape = new long[(int) alive.dim()];
    for (int dim = 0; dim < shape.length; dim++) {
      shape[dim] = alive.size(dim);
    }
    return shape;
  }

  /** The size of one dimension; negative dimensions count from the end. */
  public long size(int dim) {
    return NativeCalls.checked(() -> handle().size(dim));
  }

  public int dim() {
    return (int) handle().dim();
  }

  public long numel() {
    return handle().numel();
  }

  public DType dtype() {
    var alive = handle();
    DType known = dtype;
    if (known == null) {
      known = DType.ofCode(alive.scalar_type().value);
      dtype = known;
    }
    return known;
  }

  /** Whether the elements lie in memory in row-major order, with no gaps. */
  public boolean isContiguous() {
    return !isSparse() && handle().is_contiguous();
  }

  public boolean isSparse() {
    return handle().is_sparse();
  }

  public boolean requiresGrad() {
    return handle().requires_grad();
  }

  /** The value of a tensor of one element. */
  public double item() {
    if (numel() != 1) {
      throw new IllegalStateException("item() needs one element, but this is " + this);
    }
    return NativeCalls.checked(() -> handle().item_double());
  }

  /** The elements in row-major order, converted if need be. */
  public float[] toFloatArray() {
    return Elements.floats(this);
  }

  public double[] toDoubleArray() {
    return Elements.doubles(this);
  }

  public long[] toLongArray() {
    return Elements.longs(this);
  }

  /** The elements in row-major order, little-endian. */
  public byte[] toBytes() {
    return Elements.bytes(this);
  }

  // Copies and conversions

  /** The elements in another type; this very tensor if it has that type. */
  public Tensor to(DType type) {
    return dtype() == type ? this : result(() -> handle().to(Elements.scalarType(type)));
  }

  /**
   * The elements on {@code "cpu"}, {@code "cuda:0"} or a later GPU; this very tensor if they are
   * there. Operations do that for their operands, and a trainer for weights and batches.
   *
   * @param nonBlocking sends them from the host through pinned memory, so as not to wait for the
   *     GPU
   */
  public Tensor to(String device, boolean nonBlocking) {
    return Operands.moved(this, Gpus.named(device), nonBlocking);
  }

  public Tensor toDense() {
    return isSparse() ? Operator.first("to_dense", this) : this;
  }

  /** The elements laid out in row-major order; this very tensor if they are. */
  public Tensor contiguous() {
    return isContiguous() ? this : result(() -> handle().contiguous());
  }

  /** PyTorch's {@code clone}. */
  public Tensor copy() {
    return result(() -> handle().clone());
  }

  /** A view through which no gradient flows. */
  public Tensor detach() {
    return result(() -> handle().detach());
  }

  /** A detached view that gradients can be taken for. */
  public Tensor requireGrad() {
    return result(
        () -> {
          var leaf = handle().detach();
          leaf.requires_grad_(true);
          return leaf;
        });
  }

  // Shape

  /** One size may be -1. A view where the layout allows, and otherwise a copy. */
  public Tensor reshape(long... shape) {
    return shape.length == 0
        ? Operator.first("reshape", this, shape)
        : result(() -> handle().reshape(shape));
  }

  /** Merges the dimensions from {@code startDim} on. */
  public Tensor flatten(int startDim) {
    return result(() -> handle().flatten(startDim, -1));
  }

  public Tensor squeeze(int dim) {
    return result(() -> handle().squeeze(dim));
  }

  public Tensor unsqueeze(int dim) {
    return result(() -> handle().unsqueeze(dim));
  }

  public Tensor transpose(int dim0, int dim1) {
    return result(() -> handle().transpose(dim0, dim1));
  }

  public Tensor permute(int... dims) {
    return Operator.first("permute", this, dims);
  }

  public Tensor expand(long... shape) {
    return Operator.first("expand", this, shape);
  }

  public Tensor repeat(long... times) {
    return Operator.first("repeat", this, times);
  }

  public Tensor flip(int... dims) {
    return Operator.first("flip", this, dims);
  }

  public Tensor narrow(int dim, long start, long length) {
    return result(() -> handle().narrow(dim, start, length));
  }

  public Tensor select(int dim, long index) {
    return result(() -> handle().select(dim, index));
  }

  public List<Tensor> split(long size, int dim) {
    return call("split.Tensor", this, size, dim);
  }

  public List<Tensor> chunk(int chunks, int dim) {
    return call("chunk", this, chunks, dim);
  }

  public Tensor indexSelect(int dim, Tensor index) {
    return Operands.combine(this, index, (a, b) -> a.index_select(dim, b));
  }

  public Tensor gather(int dim, Tensor index) {
    return Operator.first("gather", this, dim, index);
  }

  public Tensor maskedSelect(Tensor mask) {
    return Operator.first("masked_select", this, mask);
  }

  public Tensor maskedFill(Tensor mask, double value) {
    return Operator.first("masked_fill.Scalar", this, mask, value);
  }

  public Tensor triu(long diagonal) {
    return Operator.first("triu", this, diagonal);
  }

  public Tensor tril(long diagonal) {
    return Operator.first("tril", this, diagonal);
  }

  public Tensor oneHot(long classes) {
    return Operator.first("one_hot", this, classes);
  }

  // Arithmetic. With a long, an integer tensor stays one; with a double, it becomes float.

  public Tensor add(Tensor other) {
    return Operands.combine(this, other, (a, b) -> a.add(b));
  }

  public Tensor add(double value) {
    return Operator.first("add.Scalar", this, value);
  }

  public Tensor add(long value) {
    return Operator.first("add.Scalar", this, value);
  }

  public Tensor sub(Tensor other) {
    return Operands.combine(this, other, (a, b) -> a.sub(b));
  }

  public Tensor sub(double value) {
    return Operator.first("sub.Scalar", this, value);
  }

  public Tensor sub(long value) {
    return Operator.first("sub.Scalar", this, value);
  }

  public Tensor mul(Tensor other) {
    return Operands.combine(this, other, (a, b) -> a.mul(b));
  }

  public Tensor mul(double value) {
    return Operator.first("mul.Scalar", this, value);
  }

  public Tensor mul(long value) {
    return Operator.first("mul.Scalar", this, value);
  }

  public Tensor div(Tensor other) {
    return Operands.combine(this, other, (a, b) -> a.div(b));
  }

  public Tensor div(double value) {
    return Operator.first("div.Scalar", this, value);
  }

  public Tensor pow(double exponent) {
    return Operator.first("pow.Tensor_Scalar", this, exponent);
  }

  public Tensor maximum(Tensor other) {
    return Operator.first("maximum", this, other);
  }

  public Tensor minimum(Tensor other) {
    return Operator.first("minimum", this, other);
  }

  public Tensor clamp(double min, double max) {
    return Operator.first("clamp", this, min, max);
  }

  public Tensor matmul(Tensor other) {
    return BatchProduct.suits(this, other)
        ? BatchProduct.of(this, other)
        : Operands.combine(this, other, (a, b) -> a.matmul(b));
  }

  /** This plus the matrix product of {@code a} and {@code b}. */
  public Tensor addmm(Tensor a, Tensor b) {
    return Gpus.inUse()
        ? Operator.first("addmm", this, a, b)
        : result(() -> handle().addmm(a.handle(), b.handle()));
  }

  public Tensor dot(Tensor other) {
    return Operands.combine(this, other, (a, b) -> a.dot(b));
  }

  public Tensor neg() {
    return result(() -> handle().neg());
  }

  public Tensor abs() {
    return result(() -> handle().abs());
  }

  public Tensor sign() {
    return result(() -> handle().sign());
  }

  public Tensor square() {
    return result(() -> handle().square());
  }

  public Tensor sqrt() {
    return result(() -> handle().sqrt());
  }

  public Tensor rsqrt() {
    return result(() -> handle().rsqrt());
  }

  public Tensor reciprocal() {
    return result(() -> handle().reciprocal());
  }

  public Tensor exp() {
    return result(() -> handle().exp());
  }

  public Tensor log() {
    return result(() -> handle().log());
  }

  public Tensor log1p() {
    return result(() -> handle().log1p());
  }

  public Tensor sin() {
    return result(() -> handle().sin());
  }

  public Tensor cos() {
    return result(() -> handle().cos());
  }

  public Tensor floor() {
    return result(() -> handle().floor());
  }

  public Tensor round() {
    return result(() -> handle().round());
  }

  public Tensor relu() {
    return result(() -> handle().relu());
  }

  public Tensor sigmoid() {
    return result(() -> handle().sigmoid());
  }

  public Tensor tanh() {
    return result(() -> handle().tanh());
  }

  public Tensor gelu() {
    return Operator.first("gelu", this);
  }

  public Tensor silu() {
    return Operator.first("silu", this);
  }

  public Tensor softplus() {
    return Operator.first("softplus", this);
  }

  public Tensor softmax(int dim) {
    return Operator.first("softmax.int", this, dim);
  }

  public Tensor logSoftmax(int dim) {
    return Operator.first("log_softmax.int", this, dim);
  }

  // Comparison

  public Tensor eq(Tensor other) {
    return Operator.first("eq.Tensor", this, other);
  }

  public Tensor eq(double value) {
    return Operator.first("eq.Scalar", this, value);
  }

  public Tensor ne(Tensor other) {
    return Operator.first("ne.Tensor", this, other);
  }

  public Tensor ne(double value) {
    return Operator.first("ne.Scalar", this, value);
  }

  public Tensor lt(Tensor other) {
    return Operator.first("lt.Tensor", this, other);
  }

  public Tensor lt(double value) {
    return Operator.first("lt.Scalar", this, value);
  }

  public Tensor le(Tensor other) {
    return Operator.first("le.Tensor", this, other);
  }

  public Tensor le(double value) {
    return Operator.first("le.Scalar", this, value);
  }

  public Tensor gt(Tensor other) {
    return Operator.first("gt.Tensor", this, other);
  }

  public Tensor gt(double value) {
    return Operator.first("gt.Scalar", this, value);
  }

  public Tensor ge(Tensor other) {
    return Operator.first("ge.Tensor", this, other);
  }

  public Tensor ge(double value) {
    return Operator.first("ge.Scalar", this, value);
  }

  public Tensor isFinite() {
    return Operator.first("isfinite", this);
  }

  public Tensor logicalNot() {
    return Operator.first("logical_not", this);
  }

  public Tensor logicalAnd(Tensor other) {
    return Operator.first("logical_and", this, other);
  }

  public Tensor logicalOr(Tensor other) {
    return Operator.first("logical_or", this, other);
  }

  // Reductions. Those over a dimension remove it.

  public Tensor sum() {
    return result(() -> handle().sum());
  }

  public Tensor sum(int dim) {
    return Operator.first("sum.dim_IntList", this, dim);
  }

  public Tensor mean() {
    return result(() -> handle().mean());
  }

  public Tensor mean(int dim) {
    return Operator.first("mean.dim", this, dim);
  }

  public Tensor max() {
    return result(() -> handle().max());
  }

  public Tensor max(int dim) {
    return Operator.first("amax", this, dim);
  }

  public Tensor min() {
    return result(() -> handle().min());
  }

  public Tensor min(int dim) {
    return Operator.first("amin", this, dim);
  }

  /** With Bessel's correction. */
  public Tensor variance(int dim) {
    return Operator.first("var.dim", this, dim);
  }

  /** The Euclidean norm of all elements. */
  public Tensor norm() {
    return Operator.first("linalg_vector_norm", this);
  }

  public Tensor argmax(int dim) {
    return Operator.first("argmax", this, dim);
  }

  public Tensor argmin(int dim) {
    return Operator.first("argmin", this, dim);
  }

  public Tensor logSumExp(int dim) {
    return Operator.first("logsumexp", this, dim);
  }

  public Tensor cumsum(int dim) {
    return Operator.first("cumsum", this, dim);
  }

  /** The {@code k} largest values, and their indices. */
  public List<Tensor> topK(int k, int dim) {
    return call("topk", this, k, dim);
  }

  // In place. Each returns this tensor.

  public Tensor copyFrom(Tensor source) {
    Operator.run("copy_", this, source);
    return this;
  }

  public Tensor fill(double value) {
    Operator.run("fill_.Scalar", this, value);
    return this;
  }

  public Tensor fillUniform(double low, double high) {
    Operator.run("uniform_", this, low, high);
    return this;
  }

  public Tensor fillNormal(double mean, double deviation) {
    Operator.run("normal_", this, mean, deviation);
    return this;
  }

  /** Adds {@code factor} times {@code other}. */
  public Tensor addInPlace(Tensor other, double factor) {
    Operator.run("add_.Tensor", this, other, factor);
    return this;
  }

  public Tensor mulInPlace(double factor) {
    Operator.run("mul_.Scalar", this, factor);
    return this;
  }

  // Lifetime

  /** Takes this tensor out of its scope: it now lives until it is closed. */
  public Tensor keep() {
    TensorArena.release(this);
    return this;
  }

  /** Frees this tensor. Closing twice is harmless. */
  @Override
  public void close() {
    Handles.free(this);
  }

  @Override
  public String toString() {
    return Handles.isFreed(this)
        ? "Tensor(freed)"
        : "Tensor(" + dtype() + ", " + Arrays.toString(shape()) + ")";
  }

  org.bytedeco.pytorch.Tensor handle() {
    return Handles.of(this);
  }

  /** Wraps a handle that a native container owns, and that would die with it. */
  static Tensor borrowed(org.bytedeco.pytorch.Tensor handle) {
    return result(() -> new org.bytedeco.pytorch.Tensor(handle));
  }

  static Tensor result(Supplier<org.bytedeco.pytorch.Tensor> call) {
    return new Tensor(NativeCalls.checked(call));
  }
}
