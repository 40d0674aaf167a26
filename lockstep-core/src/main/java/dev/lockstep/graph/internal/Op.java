package dev.lockstep.graph.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.internal.onednn.PostOp;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a node does. */
public interface Op {
  /** Adds the kernels that compute the node's outputs, whose memory holds anything beforehand. */
  void bind(Node node, Binding on);

  /**
   * Adds to the graph the gradient of each input, or null where there is none. What no weight needs
   * is never computed. An operation with several outputs that pass gradients overrides the other
   * form.
   */
  default List<@Nullable Value> gradients(Node node, Value ofOutput) {
    throw new IllegalStateException(this + " has no gradient");
  }

  /** {@code ofOutputs} has null for those that nothing depends on. */
  default List<@Nullable Value> gradients(Node node, List<@Nullable Value> ofOutputs) {
    return gradients(node, requireNonNull(ofOutputs.get(0)));
  }

  /** Adds the ONNX nodes that compute the same, and returns those outputs that are read later. */
  default List<OnnxValue> export(Node node, Translation to) {
    throw new Undescribed("ONNX has no form of " + getClass().getSimpleName());
  }

  /** The weight that it reads directly, and not as an input. */
  default @Nullable Weight weight() {
    return null;
  }

  /** Whether its kernel applies {@link Binding#postOps}. */
  default boolean takesPostOps() {
    return false;
  }

  /** What a product can do in its place, if anything. A second input becomes the operand. */
  default PostOp.@Nullable Kind asPostOp() {
    return null;
  }

  /** A list that may hold null. */
  static List<@Nullable Value> some(@Nullable Value... values) {
    return Arrays.asList(values);
  }
}
