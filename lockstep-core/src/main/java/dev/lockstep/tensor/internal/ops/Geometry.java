package dev.lockstep.tensor.internal.ops;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Handles;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Where a tensor's elements lie in its memory. Strides and the offset count elements. Immutable. A
 * negative dimension counts from the last.
 */
public final class Geometry {
  private final DType type;
  private final long[] shape;
  private final long[] strides;
  private final long offset;

  private Geometry(DType type, long[] shape, long[] strides, long offset) {
    this.type = type;
    this.shape = shape;
    this.strides = strides;
    this.offset = offset;
  }

  public static Geometry contiguous(DType type, long... shape) {
    return inOrder(type, shape, IntStream.range(0, shape.length).toArray());
  }

  /** With no gaps. {@code order} lists the dimensions from the outermost in memory. */
  public static Geometry inOrder(DType type, long[] shape, int... order) {
    long[] strides = new long[shape.length];
    long stride = 1;
    for (int i = order.length - 1; i >= 0; i--) {
      strides[order[i]] = stride;
      stride *= shape[order[i]];
    }
    return new Geometry(type, shape.clone(), strides, 0);
  }

  /** Counted from the tensor's first element. */
  public static Geometry of(Tensor tensor) {
    long[] strides = new long[tensor.dim()];
    Arrays.setAll(strides, dim -> Handles.of(tensor).stride(dim));
    return new Geometry(tensor.dtype(), tensor.shape(), strides, 0);
  }

  public DType type() {
    return type;
  }

  public int dim() {
    return shape.length;
  }

  public long[] shape() {
    return shape.clone();
  }

  public long[] strides() {
    return strides.clone();
  }

  public long size(int dim) {
    return shape[index(dim)];
  }

  public long stride(int dim) {
    return strides[index(dim)];
  }

  public long offset() {
    return offset;
  }

  public long numel() {
    long count = 1;
    for (long size : shape) {
      count = Math.multiplyExact(count, size);
    }
    return count;
  }

  public long bytes() {
    return numel() * type.bytes();
  }

  /** A dimension, counted from the first. */
  public int index(int dim) {
    return dim < 0 ? dim + shape.length : dim;
  }

  /** The dimensions, from the outermost in memory. */
  public int[] order() {
    Comparator<Integer> byStride = Comparator.comparingLong(dim -> -strides[dim]);
    return IntStream.range(0, dim())
        .boxed()
        .sorted(byStride.thenComparing(dim -> shape[dim] == 1))
        .mapToInt(dim -> dim)
        .toArray();
  }

  /** The same shape in the same order, with no gaps. What is expanded becomes contiguous. */
  public Geometry packed(DType as) {
    return isExpanded() || isContiguous() ? contiguous(as, shape) : inOrder(as, shape, order());
  }

  public boolean isContiguous() {
    return liesLike(contiguous(type, shape));
  }

  public boolean isPacked() {
    return liesLike(packed(type));
  }

  /** Whether several elements share one place. */
  public boolean isExpanded() {
    return IntStream.range(0, dim()).anyMatch(dim -> shape[dim] > 1 && strides[dim] == 0);
  }

  /** Whether the shapes are equal, and each element is as far from the first in both. */
  public boolean liesLike(Geometry other) {
    return Arrays.equals(shape, other.shape)
        && IntStream.range(0, dim())
            .allMatch(dim -> shape[dim] == 1 || strides[dim] == other.strides[dim]);
  }

  public Geometry permute(int... dims) {
    return new Geometry(
        type,
        Arrays.stream(dims).mapToLong(this::size).toArray(),
        Arrays.stream(dims).mapToLong(this::stride).toArray(),
        offset);
  }

  public Geometry narrow(int dim, long start, long length) {
    long[] less = shape.clone();
    less[index(dim)] = length;
    return new Geometry(type, less, strides, offset + start * stride(dim));
  }

  /** Broadcast to a shape that it fits. */
  public Geometry expand(long... to) {
    int added = to.length - dim();
    long[] spread = new long[to.length];
    Arrays.setAll(
        spread, dim -> dim < added || shape[dim - added] != to[dim] ? 0 : strides[dim - added]);
    return new Geometry(type, to.clone(), spread, offset);
  }

  /** The same elements in a shape of as many. Empty if they would have to move. */
  public Optional<Geometry> view(long... to) {
    long[] steps = new long[to.length];
    int next = dim() - 1;
    long stride = 1;
    // So many more steps of that stride fit into the dimensions that have been taken.
    long left = 1;
    for (int dim = to.length - 1; dim >= 0; dim--) {
      for (; left % to[dim] != 0; next--) {
        if (left == 1) {
          stride = strides[next];
        } else if (shape[next] > 1 && strides[next] != stride * left) {
          return Optional.empty();
        }
        left *= shape[next];
      }
      steps[dim] = stride;
      stride *= to[dim];
      left /= to[dim];
    }
    return Optional.of(new Geometry(type, to.clone(), steps, offset));
  }

  @Override
  public String toString() {
    return type + Arrays.toString(shape);
  }
}
