package dev.lockstep.tensor.internal.onednn;

import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.Geometry;
import dev.lockstep.tensor.internal.ops.TensorBytes;

/**
 * Elements at a fixed address, which is that of the first.
 *
 * @param turns a kernel runs so many times, and this operand lies {@code step} bytes on each time
 */
public record Operand(long address, Geometry geometry, int turns, long step) {
  public Operand(long address, Geometry geometry) {
    this(address, geometry, 1, 0);
  }

  /** For as long as the tensor's memory lives. */
  public static Operand of(Tensor tensor) {
    return new Operand(TensorBytes.address(tensor), Geometry.of(tensor));
  }

  /** Some of the same elements, as a view that was made from {@link #geometry} has them. */
  public Operand as(Geometry view) {
    return new Operand(
        address + (view.offset() - geometry.offset()) * view.type().bytes(), view, turns, step);
  }

  public Operand narrow(int dim, long start, long length) {
    return as(geometry.narrow(dim, start, length));
  }

  /** One matrix of a batch. */
  public Operand matrix(long index) {
    return narrow(0, index, 1).view(geometry.size(1), geometry.size(2));
  }

  /** Each matrix of a batch in turn. */
  public Operand eachMatrix() {
    long count = geometry.size(0);
    return new Operand(
        address,
        matrix(0).geometry(),
        Math.toIntExact(count),
        count == 1 ? 0 : geometry.stride(0) * geometry.type().bytes());
  }

  /** No element may have to move. */
  public Operand view(long... shape) {
    return as(geometry.view(shape).orElseThrow());
  }
}
