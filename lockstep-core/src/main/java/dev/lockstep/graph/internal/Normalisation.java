package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Turns one dimension into probabilities, or their logarithms. */
enum Normalisation {
  SOFTMAX("_softmax.out", "_softmax_backward_data.out"),
  LOG_SOFTMAX("_log_softmax.out", "_log_softmax_backward_data.out");

  /** libtorch's code for float32. */
  private static final int FLOAT = 6;

  private final String forward;
  private final String backward;

  Normalisation(String forward, String backward) {
    this.forward = forward;
    this.backward = backward;
  }

  Value of(Value input, int dim) {
    int index = input.geometry().index(dim);
    Undescribed.unlessFitting(
        input.type() == DType.FLOAT32 && index >= 0 && index < input.dim(), input);
    // A row's result would depend on the rows that pad its batch.
    input.graph().requireForPlan(index > 0, "a softmax is over the rows");
    return input
        .contiguous()
        .apply(new Along(this, index), Geometry.contiguous(DType.FLOAT32, input.shape()));
  }

  record Along(Normalisation kind, int dim) implements Op {
    @Override
    public void bind(Node node, Binding on) {
      on.call(kind.forward, node.input(0), dim, false, node.output());
    }

    @Override
    public List<OnnxValue> export(Node node, Translation to) {
      String operator = kind == SOFTMAX ? "Softmax" : "LogSoftmax";
      return List.of(to.of(node.input(0)).apply(operator, Map.of("axis", dim)));
    }

    @Override
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      return Op.some(Aten.like(kind.backward, gradient.contiguous(), node.output(), dim, FLOAT));
    }
  }
}
