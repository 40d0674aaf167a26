package dev.lockstep.graph.internal;

/** An operation with an ONNX form and no kernel. It refuses to join a graph that is for a plan. */
interface ExportOnly extends Op {
  @Override
  default void bind(Node node, Binding on) {
    throw new IllegalStateException(this + " has no kernel");
  }
}
