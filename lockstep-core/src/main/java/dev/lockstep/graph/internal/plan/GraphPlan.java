package dev.lockstep.graph.internal.plan;

import dev.lockstep.graph.internal.Graph;
import dev.lockstep.graph.internal.Node;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.graph.internal.Weight;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.TensorArena;
import dev.lockstep.tensor.internal.onednn.Dnnl;
import java.nio.DoubleBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A graph as a fixed list of kernels, on memory that was laid out once. It is run by one thread at
 * a time, and its values last until another plan of its workspace runs.
 */
public final class GraphPlan implements AutoCloseable {
  private final PlanBinding binding;
  private final List<@Nullable Tensor> inputs = new ArrayList<>();
  private final List<Tensor> results = new ArrayList<>();
  private final List<DoubleBuffer> seeds = new ArrayList<>();
  private final int forwardKernels;

  /** For inference. */
  public static GraphPlan forward(List<Value> inputs, List<Value> results, Workspace workspace) {
    Graph graph = results.get(0).graph();
    return new GraphPlan(inputs, results, List.of(), graph.nodes().size(), workspace);
  }

  /**
   * With the way back from each of the {@code losses}, whose gradient is one float64. The results
   * are all outputs of their nodes.
   *
   * @param factored whether a weight's gradient may be left as a product
   */
  public static GraphPlan forwardAndBackward(
      List<Value> inputs, List<Value> losses, boolean factored, Workspace workspace) {
    Graph graph = losses.get(0).graph();
    int forwardNodes = graph.nodes().size();
    Map<Value, Value> seeds = new LinkedHashMap<>();
    losses.forEach(loss -> seeds.put(loss, graph.input(DType.FLOAT64, 1)));
    Backward.add(graph, seeds, factored);
    return new GraphPlan(
        inputs,
        losses.stream().flatMap(loss -> loss.node().outputs().stream()).toList(),
        List.copyOf(seeds.values()),
        forwardNodes,
        workspace);
  }

  private GraphPlan(
      List<Value> given,
      List<Value> wanted,
      List<Value> seeded,
      int forwardNodes,
      Workspace workspace) {
    Graph graph = wanted.get(0).graph();
    List<Value> kept = Stream.concat(wanted.stream(), seeded.stream()).toList();
    List<FusedNode> nodes = FusedNode.of(graph, kept);
    Set<Node> ofForward = new HashSet<>(graph.nodes().subList(0, forwardNodes));
    int forward = (int) nodes.stream().filter(each -> ofForward.contains(each.last())).count();
    // Several losses may each take a backward pass of their own.
    MemoryPlan memory = new MemoryPlan(nodes, kept, seeded.size() > 1 ? forward : nodes.size());
    binding = new PlanBinding(memory, workspace);
    try (TensorArena scope = TensorArena.open()) {
      nodes.subList(0, forward).forEach(binding::bind);
      forwardKernels = binding.kernels.size();
      nodes.subList(forward, nodes.size()).forEach(binding::bind);
      given.forEach(
          input -> inputs.add(memory.offsetOf(input).isPresent() ? binding.tensor(input) : null));
      wanted.forEach(result -> results.add(binding.tensor(result)));
      seeded.forEach(seed -> seeds.add(binding.bytes(seed).asDoubleBuffer()));
      binding.frees.add(scope.handOver());
    } catch (RuntimeException e) {
      binding.frees.forEach(Runnable::run);
      throw e;
    }
    Dnnl.releaseCompiler();
  }

  /** False once a tensor of the model's has been replaced, or the workspace has grown. */
  public boolean isCurrent() {
    for (Map.Entry<Tensor, Supplier<Tensor>> each : binding.stored.entrySet()) {
      if (!each.getKey().equals(each.getValue().get())) {
        return false;
      }
    }
    return binding.workspace.has(binding.block);
  }

  /** How many of its kernels are compiled for it, and so take memory. */
  public int compiledKernels() {
    return binding.primitives;
  }

  /** Where an input is to be written before each run. Null if nothing reads it. */
  public @Nullable Tensor input(int index) {
    return inputs.get(index);
  }

  /** Lent. */
  public Tensor result(int index) {
    return results.get(index);
  }

  /** The dense weights that a backward pass gives a gradient for. */
  public List<Weight> weights() {
    return binding.weights;
  }

  /** In a scope. */
  public void forward() {
    run(0, forwardKernels);
  }

  /** In a scope. It differentiates the sum of the losses, each times its factor. */
  public void backward(double[] factors, GradientSink into) {
    for (int i = 0; i < factors.length; i++) {
      seeds.get(i).put(0, factors[i]);
    }
    binding.sink = into;
    run(forwardKernels, binding.kernels.size());
    binding.sink = null;
  }

  @Override
  public void close() {
    binding.frees.forEach(Runnable::run);
  }

  private void run(int from, int to) {
    for (int i = from; i < to; i++) {
      binding.kernels.get(i).run();
    }
  }
}
