package dev.lockstep.graph.internal.plan;

import dev.lockstep.graph.internal.Binding;
import dev.lockstep.graph.internal.MatMul;
import dev.lockstep.graph.internal.Node;
import dev.lockstep.graph.internal.Op;
import dev.lockstep.graph.internal.TableRead;
import dev.lockstep.graph.internal.Weight;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import java.util.function.Consumer;

/** The end of a weight's way back: a node that gives its inputs to the {@link GradientSink}. */
sealed interface GradientHandover extends Op {
  Weight to();

  /** What it does in each backward pass. */
  Consumer<GradientSink> kernel(Node node, PlanBinding on);

  /** It computes nothing. */
  @Override
  default void bind(Node node, Binding on) {}

  /** Its input is the gradient. */
  record Dense(Weight to) implements GradientHandover {
    @Override
    public Consumer<GradientSink> kernel(Node node, PlanBinding on) {
      Tensor gradient = on.tensor(node.input(0));
      return sink -> sink.dense(to, gradient);
    }
  }

  /**
   * Its inputs are those of {@code product}, which would give the gradient in the weight's order.
   */
  record Factored(Weight to, Node product) implements GradientHandover {
    @Override
    public Consumer<GradientSink> kernel(Node node, PlanBinding on) {
      FactoredGradient gradient =
          on.own(
              new FactoredGradient(
                  MatMul.matrices(on.operand(node.input(0)), product),
                  MatMul.matrices(on.operand(node.input(1)), product),
                  on.workspace));
      List<Tensor> factors = node.inputs().stream().map(on::tensor).toList();
      return sink -> sink.factored(to, gradient, factors);
    }
  }

  /** Its inputs are the ids, and the gradient of what was read. */
  record Sparse(TableRead read) implements GradientHandover {
    @Override
    public Weight to() {
      return read.table();
    }

    @Override
    public Consumer<GradientSink> kernel(Node node, PlanBinding on) {
      Tensor ids = on.tensor(node.input(0));
      Tensor gradient = on.tensor(node.input(1));
      return sink -> sink.rows(to(), read.rows(ids, gradient));
    }
  }
}
