package dev.lockstep.graph.internal;

import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.onednn.Operand;

/** From bytes to float32, times a factor. */
record ScaleBytes(float factor) implements Op {
  @Override
  public void bind(Node node, Binding on) {
    long count = node.output().numel();
    on.primitive(
        make ->
            make.copy(
                on.operand(node.input(0)).view(count),
                Operand.of(Tensor.scalar(factor)),
                on.operand(node.output()).view(count)));
  }
}
