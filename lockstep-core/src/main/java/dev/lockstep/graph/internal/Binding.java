package dev.lockstep.graph.internal;

import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.onednn.Operand;
import dev.lockstep.tensor.internal.onednn.PostOp;
import dev.lockstep.tensor.internal.onednn.Primitive;
import dev.lockstep.tensor.internal.onednn.Primitives;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Where an {@link Op} finds the memory of its values, and leaves its kernels. That memory never
 * moves.
 */
public interface Binding {
  /** Lent for as long as the kernels live. */
  Tensor tensor(Value value);

  Operand operand(Value value);

  /** The elements of a value that has no gaps, in the order of memory. */
  ByteBuffer bytes(Value value);

  /** For an operation that takes them: the later nodes that are fused into it. */
  List<PostOp> postOps();

  /**
   * Adds a call of one of libtorch's in-place or {@code out} operators. Values serve as tensors.
   */
  void call(String operator, @Nullable Object... arguments);

  /** Adds one of oneDNN's kernels. */
  void primitive(Function<Primitives, Primitive> maker);

  /** Adds any other code. It runs in a scope. */
  void run(Runnable kernel);
}
