package dev.lockstep.tensor.internal.onednn;

import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.Geometry;
import dev.lockstep.tensor.internal.ops.TensorBytes;

/** Elements at a fixed address, which is that of the first. */
public record Operand(long address, Geometry geometry) {
  /** For as long as the tensor's memory lives. */
  public static Operand of(Tensor tensor) {
    return new Operand(TensorBytes.address(tensor), Geometry.of(tensor));
  }

  /** Some of the same elements, as a view that was made from {@link #geometry} has them. */
  public Operand as(Geometry view) {
    return new Operand(address + (view.offset() - geometry.offset()) * view.type().bytes(), view);
  }

  public Operand narrow(int dim, long start, long length) {
    return as(geometry.narrow(dim, start, length));
  }

  /** No element may have to move. */
  public Operand view(long... shape) {
    return as(geometry.view(shape).orElseThrow());
  }
}
