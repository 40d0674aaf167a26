package dev.lockstep.graph.internal.plan;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.onednn.Operand;
import dev.lockstep.tensor.internal.onednn.PostOp;
import dev.lockstep.tensor.internal.onednn.Primitive;
import dev.lockstep.tensor.internal.onednn.Primitives;
import dev.lockstep.tensor.internal.ops.Geometry;
import dev.lockstep.tensor.internal.ops.TensorBytes;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A weight's gradient as a product that has not been formed. Each replica forms its own rows of it,
 * straight into the sum, and several may do so at once.
 */
public final class FactoredGradient implements AutoCloseable {
  private record Destination(long address, boolean scaled, boolean added) {}

  private record Kernels(List<Primitive> all, Tensor factor, FloatBuffer factorValue) {}

  private final Operand left;
  private final Operand right;
  private final Workspace workspace;
  private final Map<Destination, Kernels> kernels = new ConcurrentHashMap<>();

  /** Both are {@code [matrices, rows, columns]}. */
  FactoredGradient(Operand left, Operand right, Workspace workspace) {
    this.left = left;
    this.right = right;
    this.workspace = workspace;
  }

  /**
   * Writes some whole rows, times a factor, to an address that always gets those rows from the same
   * thread.
   *
   * @param start the first element's place in the weight's memory
   * @param added whether they are added to what is there
   */
  public void writeTo(long address, long start, long length, double factor, boolean added) {
    Kernels own =
        kernels.computeIfAbsent(
            new Destination(address, factor != 1, added), to -> bind(to, start, length));
    own.factorValue().put(0, (float) factor);
    for (Primitive each : own.all()) {
      each.run();
    }
  }

  @Override
  public void close() {
    for (Kernels each : kernels.values()) {
      each.all().forEach(Primitive::close);
      each.factor().close();
    }
    kernels.clear();
  }

  private Kernels bind(Destination to, long start, long length) {
    Primitives make = new Primitives(workspace.scratchOfReader());
    Tensor factor = Tensor.empty(DType.FLOAT32, 1).keep();
    List<PostOp> then = to.added() ? List.of(new PostOp(PostOp.Kind.ACCUMULATE, null)) : List.of();
    long height = left.geometry().size(1);
    long width = right.geometry().size(2);
    Operand sum =
        new Operand(to.address(), Geometry.contiguous(DType.FLOAT32, length / width, width));
    List<Primitive> all = new ArrayList<>();
    for (long done = 0; done < length / width; ) {
      long row = start / width + done;
      long rows = Math.min(height - row % height, length / width - done);
      all.add(
          make.matmul(
              left.matrix(row / height).narrow(0, row % height, rows),
              right.matrix(row / height),
              to.scaled() ? Operand.of(factor) : null,
              null,
              then,
              sum.narrow(0, done, rows)));
      done += rows;
    }
    return new Kernels(
        all, factor, TensorBytes.buffer(factor).order(ByteOrder.nativeOrder()).asFloatBuffer());
  }
}
