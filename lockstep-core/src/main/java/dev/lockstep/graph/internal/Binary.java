package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.internal.onednn.PostOp;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Arithmetic on two values of one type, which broadcast. */
enum Binary implements Op {
  ADD,
  SUBTRACT,
  MULTIPLY;

  /** The result lies like the first operand that has its shape. */
  Value of(Value left, Value right) {
    long[] shape = new long[Math.max(left.dim(), right.dim())];
    for (int back = 1; back <= shape.length; back++) {
      long first = back <= left.dim() ? left.size(-back) : 1;
      long second = back <= right.dim() ? right.size(-back) : 1;
      Undescribed.unlessFitting(first == second || first == 1 || second == 1, left, right);
      shape[shape.length - back] = Math.max(first, second);
    }
    Undescribed.unlessFitting(left.type() == right.type(), left, right);
    Geometry whole =
        Stream.of(left, right)
            .map(each -> each.geometry().expand(shape))
            .filter(each -> !each.isExpanded())
            .findFirst()
            .orElse(Geometry.contiguous(left.type(), shape));
    return left.graph().add(this, List.of(left, right), whole.packed(left.type()));
  }

  @Override
  public void bind(Node node, Binding on) {
    if (this == MULTIPLY) {
      on.call("mul.out", node.input(0), node.input(1), node.output());
    } else {
      on.call("add.out", node.input(0), node.input(1), this == ADD ? 1 : -1, node.output());
    }
  }

  @Override
  public List<OnnxValue> export(Node node, Translation to) {
    String operator =
        switch (this) {
          case ADD -> "Add";
          case SUBTRACT -> "Sub";
          case MULTIPLY -> "Mul";
        };
    return List.of(to.apply(operator, Map.of(), node));
  }

  @Override
  public List<@Nullable Value> gradients(Node node, Value gradient) {
    Value left = node.input(0);
    Value right = node.input(1);
    return this == MULTIPLY
        ? Op.some(gradient.mul(right).sumTo(left.shape()), gradient.mul(left).sumTo(right.shape()))
        : Op.some(
            gradient.sumTo(left.shape()), gradient.sumTo(right.shape()).mul(this == ADD ? 1 : -1));
  }

  @Override
  public PostOp.@Nullable Kind asPostOp() {
    return this == ADD ? PostOp.Kind.ADD : this == MULTIPLY ? PostOp.Kind.MULTIPLY : null;
  }
}
