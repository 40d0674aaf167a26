package dev.lockstep.graph.internal.plan;

import static java.util.Objects.requireNonNull;

import dev.lockstep.graph.internal.Graph;
import dev.lockstep.graph.internal.MatMul;
import dev.lockstep.graph.internal.Node;
import dev.lockstep.graph.internal.TableRead;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.graph.internal.Weight;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Adds a graph's backward pass to it, as more nodes. */
final class Backward {
  private final Graph graph;
  private final boolean factored;
  private final Map<Value, List<Value>> parts = new HashMap<>();

  private Backward(Graph graph, boolean factored) {
    this.graph = graph;
    this.factored = factored;
  }

  /**
   * @param seeds the gradient of each result
   * @param factored whether a weight's gradient may be left as a product
   */
  static void add(Graph graph, Map<Value, Value> seeds, boolean factored) {
    Backward backward = new Backward(graph, factored);
    seeds.forEach(backward::give);
    List<Node> forward = new ArrayList<>(graph.nodes());
    Collections.reverse(forward);
    for (Node node : forward) {
      if (node.outputs().stream().anyMatch(backward.parts::containsKey)) {
        backward.visit(node);
      }
    }
  }

  private void give(Value value, @Nullable Value gradient) {
    if (gradient != null && value.needsGradient()) {
      parts.computeIfAbsent(value, unused -> new ArrayList<>()).add(gradient);
    }
  }

  private @Nullable Value gradientOf(Value value) {
    return parts.getOrDefault(value, List.of()).stream()
        .reduce((sum, next) -> next.add(sum))
        .orElse(null);
  }

  private void visit(Node node) {
    Weight weight = node.op().weight();
    if (weight == null) {
      List<@Nullable Value> ofOutputs = new ArrayList<>();
      node.outputs().forEach(output -> ofOutputs.add(gradientOf(output)));
      List<@Nullable Value> ofInputs = node.op().gradients(node, ofOutputs);
      for (int i = 0; i < Math.min(ofInputs.size(), node.inputs().size()); i++) {
        give(node.input(i), ofInputs.get(i));
      }
      return;
    }
    Value gradient = requireNonNull(gradientOf(node.output()));
    Geometry layout = node.output().geometry();
    Node product = gradient.base().node();
    if (node.op() instanceof TableRead read) {
      graph.add(
          new GradientHandover.Sparse(read),
          List.of(node.input(0), gradient.contiguous()),
          List.of());
    } else if (factored
        && gradient.geometry().liesLike(layout)
        && isWorthFactoring(product, layout)) {
      graph.add(new GradientHandover.Factored(weight, product), product.inputs(), List.of());
    } else {
      graph.add(new GradientHandover.Dense(weight), List.of(gradient.laidOut(layout)), List.of());
    }
  }

  /**
   * Other replicas read the factors in place of the product, so they must not be much larger. A
   * vector would be divided within the product's one row.
   */
  private static boolean isWorthFactoring(Node product, Geometry weight) {
    if (!(product.op() instanceof MatMul)
        || product.output().numel() != weight.numel()
        || weight.dim() < 2) {
      return false;
    }
    return product.output().size(-1) == weight.size(weight.isContiguous() ? -1 : 0)
        && product.input(0).numel() + product.input(1).numel() <= 2 * weight.numel();
  }
}
