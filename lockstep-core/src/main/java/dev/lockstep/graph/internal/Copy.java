package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxType;
import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.onednn.Operand;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Into the output's type and layout. */
record Copy() implements Op {
  private static final Set<DType> REORDERED = Set.of(DType.FLOAT32, DType.BFLOAT16);

  /** Below this, compiling a kernel gains nothing. */
  private static final long LEAST_REORDERED = 2048;

  @Override
  public void bind(Node node, Binding on) {
    bind(on.tensor(node.input(0)), on.tensor(node.output()), on);
  }

  /** libtorch moves one element at a time unless both sides have long runs. */
  static void bind(Tensor from, Tensor to, Binding on) {
    Operand source = Operand.of(from);
    if (REORDERED.containsAll(List.of(from.dtype(), to.dtype()))
        && !source.geometry().isExpanded()
        && from.numel() >= LEAST_REORDERED) {
      on.primitive(make -> make.copy(source, null, Operand.of(to)));
    } else {
      on.call("copy_", to, from);
    }
  }

  @Override
  public List<OnnxValue> export(Node node, Translation to) {
    return List.of(to.of(node.input(0)).to(OnnxType.of(node.output().type())));
  }

  /** Laid out like the input, so that views before this one can be undone without a copy. */
  @Override
  public List<@Nullable Value> gradients(Node node, Value gradient) {
    Geometry input = node.input(0).geometry();
    return Op.some(
        input.isExpanded() || input.type() != node.output().type()
            ? gradient
            : gradient.laidOut(input.packed(DType.FLOAT32)));
  }
}
