package dev.lockstep.graph.internal.plan;

import dev.lockstep.graph.internal.Graph;
import dev.lockstep.graph.internal.Node;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.internal.onednn.PostOp;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A node, with the later ones that its kernel applies as post-ops. */
record FusedNode(Node node, List<Node> followers) {
  private static final int MOST_FOLLOWERS = 4;

  /**
   * The nodes that {@code results} and the weights' gradients need, in their order. A fused node
   * stands where its last follower did, since their operands may come late.
   */
  static List<FusedNode> of(Graph graph, Collection<Value> results) {
    Map<Value, Integer> uses = new HashMap<>();
    results.forEach(result -> uses.merge(result, 1, Integer::sum));
    Deque<Node> needed = new ArrayDeque<>();
    for (int i = graph.nodes().size() - 1; i >= 0; i--) {
      Node node = graph.nodes().get(i);
      if (node.op() instanceof GradientHandover
          || node.outputs().stream().anyMatch(uses::containsKey)) {
        needed.addFirst(node);
        node.operands().forEach(operand -> uses.merge(operand, 1, Integer::sum));
      }
    }
    Set<Value> answers = results.stream().map(Value::base).collect(Collectors.toSet());
    Map<Node, FusedNode> byLast = new LinkedHashMap<>();
    for (Node node : needed) {
      Optional<FusedNode> leader =
          node.inputs().stream()
              .filter(input -> uses.getOrDefault(input, 0) == 1)
              .flatMap(input -> Stream.ofNullable(byLast.get(input.node())))
              .filter(before -> before.takes(node))
              // A fused ReLU gives -0, which should not be printed.
              .filter(
                  before ->
                      node.op().asPostOp() != PostOp.Kind.RELU || !answers.contains(node.output()))
              .findFirst();
      leader.ifPresent(before -> byLast.remove(before.last()));
      byLast.put(
          node, leader.map(before -> before.with(node)).orElse(new FusedNode(node, List.of())));
    }
    return List.copyOf(byLast.values());
  }

  Node last() {
    return followers.isEmpty() ? node : followers.get(followers.size() - 1);
  }

  /** What its kernel reads. */
  List<Value> operands() {
    return Stream.concat(
            node.operands().stream(), followers.stream().flatMap(each -> otherInput(each).stream()))
        .toList();
  }

  /** A follower's input that is not the result so far. */
  Optional<Value> otherInput(Node follower) {
    return follower.inputs().stream()
        .filter(input -> !input.node().equals(node) && !followers.contains(input.node()))
        .findFirst();
  }

  private boolean takes(Node next) {
    Geometry result = node.output().geometry();
    return node.op().takesPostOps()
        && next.op().asPostOp() != null
        && followers.size() < MOST_FOLLOWERS
        && next.output().geometry().liesLike(result)
        && otherInput(next)
            .map(other -> other.numel() == 1 || other.geometry().liesLike(result))
            .orElse(true);
  }

  private FusedNode with(Node next) {
    return new FusedNode(node, Stream.concat(followers.stream(), Stream.of(next)).toList());
  }
}
