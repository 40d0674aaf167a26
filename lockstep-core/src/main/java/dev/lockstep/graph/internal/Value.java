package dev.lockstep.graph.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * A tensor of a {@link Graph}: an output of one node. Its methods add nodes, and mean what those of
 * {@code Tensor} do. They throw {@link Undescribed} for operands that do not fit.
 */
public final class Value {
  private final Node node;
  private final Geometry geometry;

  Value(Node node, Geometry geometry) {
    this.node = node;
    this.geometry = geometry;
  }

  public Node node() {
    return node;
  }

  public Graph graph() {
    return node.graph();
  }

  public Geometry geometry() {
    return geometry;
  }

  public DType type() {
    return geometry.type();
  }

  public long[] shape() {
    return geometry.shape();
  }

  public int dim() {
    return geometry.dim();
  }

  public long size(int dim) {
    return geometry.size(dim);
  }

  public long numel() {
    return geometry.numel();
  }

  public boolean needsGradient() {
    return node.needsGradient() && type().isFloatingPoint();
  }

  /** The value whose memory it is in: itself, unless it is a view. */
  public Value base() {
    return node.op() instanceof Views.View ? node.input(0).base() : this;
  }

  /** One size may be -1. It copies if it has to. */
  public Value reshape(long... sizes) {
    long known = Arrays.stream(sizes).filter(size -> size != -1).reduce(1, Math::multiplyExact);
    long[] shape = Arrays.stream(sizes).map(size -> size == -1 ? numel() / known : size).toArray();
    Undescribed.unlessFitting(Geometry.contiguous(type(), shape).numel() == numel(), this);
    if (Arrays.equals(shape, shape())) {
      return this;
    }
    return geometry
        .view(shape)
        .map(view -> apply(new Views.Reshape(), view))
        .orElseGet(() -> contiguous().reshape(shape));
  }

  public Value flatten(int startDim) {
    Undescribed.unlessFitting(startDim < dim(), this);
    long[] shape = Arrays.copyOf(shape(), startDim + 1);
    shape[startDim] = -1;
    return reshape(shape);
  }

  public Value unsqueeze(int dim) {
    return reshape(ArrayUtils.insert(dim, shape(), 1));
  }

  /** The dimension must have the size 1. */
  public Value squeeze(int dim) {
    return reshape(ArrayUtils.remove(shape(), geometry.index(dim)));
  }

  public Value permute(int... dims) {
    return apply(new Views.Permute(Arrays.stream(dims).boxed().toList()), geometry.permute(dims));
  }

  public Value transpose(int first, int second) {
    int[] dims = IntStream.range(0, dim()).toArray();
    ArrayUtils.swap(dims, geometry.index(first), geometry.index(second));
    return permute(dims);
  }

  public Value expand(long... shape) {
    return Arrays.equals(shape, shape()) ? this : apply(new Views.Expand(), geometry.expand(shape));
  }

  public List<Value> split(int dim, long... sizes) {
    Undescribed.unlessFitting(dim < dim() && Arrays.stream(sizes).sum() == size(dim), this);
    List<Geometry> parts = new ArrayList<>();
    long start = 0;
    for (long size : sizes) {
      parts.add(geometry.narrow(dim, start, size));
      start += size;
    }
    return sizes.length == 1
        ? List.of(this)
        : graph().add(new Views.Split(geometry.index(dim)), List.of(this), parts).outputs();
  }

  /** Each place along a dimension, without that dimension. */
  public List<Value> unbind(int dim) {
    return split(dim, LongStream.range(0, size(dim)).map(place -> 1).toArray()).stream()
        .map(part -> part.squeeze(dim))
        .toList();
  }

  public static Value named(Map<String, Value> values, String name) {
    Undescribed.unless(values.containsKey(name), "an input, output or label is missing");
    return requireNonNull(values.get(name));
  }

  public static Value cat(List<Value> parts, int dim) {
    return Concat.of(parts, dim);
  }

  public Value contiguous() {
    return laidOut(Geometry.contiguous(type(), shape()));
  }

  public Value to(DType type) {
    return type == type() ? this : laidOut(geometry.packed(type));
  }

  /** In the type and the order in memory of {@code layout}, which has its shape and no gaps. */
  public Value laidOut(Geometry layout) {
    return layout.type() == type() && layout.liesLike(geometry)
        ? this
        : apply(new Copy(), layout.packed(layout.type()));
  }

  /** As float32, times a number. Bytes take one pass for both. */
  public Value scaled(double factor) {
    return type() == DType.UINT8
        ? contiguous()
            .apply(new ScaleBytes((float) factor), Geometry.contiguous(DType.FLOAT32, shape()))
        : to(DType.FLOAT32).mul(factor);
  }

  public Value add(Value other) {
    return Binary.ADD.of(this, other);
  }

  public Value add(double number) {
    return add(graph().constant(number));
  }

  public Value sub(Value other) {
    return Binary.SUBTRACT.of(this, other);
  }

  public Value mul(Value other) {
    return Binary.MULTIPLY.of(this, other);
  }

  public Value mul(double number) {
    return number == 1 ? this : mul(graph().constant(number));
  }

  public Value relu() {
    return Activation.RELU.of(this);
  }

  public Value softmax(int dim) {
    return Normalisation.SOFTMAX.of(this, dim);
  }

  public Value logSoftmax(int dim) {
    return Normalisation.LOG_SOFTMAX.of(this, dim);
  }

  public Value sum(int dim) {
    return Sum.of(this, List.of(geometry.index(dim))).squeeze(dim);
  }

  /** Undoes the broadcasting of a value of this shape. */
  public Value sumTo(long... shape) {
    int added = dim() - shape.length;
    List<Integer> dims =
        IntStream.range(0, dim())
            .filter(dim -> size(dim) > 1 && (dim < added || shape[dim - added] == 1))
            .boxed()
            .toList();
    return Sum.of(this, dims).reshape(shape);
  }

  /** Of a matrix, or a batch of them, with one matrix or a batch of as many. */
  public Value matmul(Value right) {
    return MatMul.of(this, right, null);
  }

  /** As {@link #matmul}, plus one row for all, or one for each matrix of a batch. */
  public Value matmul(Value right, @Nullable Value bias) {
    return MatMul.of(this, right, bias);
  }

  /**
   * This value, differentiated as a function of {@code source} alone.
   *
   * @param derivative from this value's gradient to that of {@code source}
   */
  public Value withGradient(Value source, UnaryOperator<Value> derivative) {
    return graph().add(new Views.Shortcut(derivative), List.of(this, source), geometry);
  }

  /** The same elements, through which no gradient passes. */
  public Value detach() {
    return apply(new Views.Detach(), geometry);
  }

  /** Adds a node whose only input this is. */
  public Value apply(Op op, Geometry output) {
    return graph().add(op, List.of(this), output);
  }

  @Override
  public String toString() {
    return geometry.toString();
  }
}
