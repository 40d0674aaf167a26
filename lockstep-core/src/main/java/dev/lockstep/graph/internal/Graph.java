package dev.lockstep.graph.internal;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * What a model computes from inputs of given shapes, as nodes in the order in which they run.
 * Layers add to it by calling the methods of {@link Value}. Nothing is computed meanwhile.
 */
public final class Graph {
  /** What it is built for. */
  public enum Purpose {
    INFERENCE,
    /** Inference by another runtime. */
    EXPORT,
    TRAINING,
    /** With the operands of products rounded to bfloat16. */
    TRAINING_IN_BF16;

    boolean isTraining() {
      return this == TRAINING || this == TRAINING_IN_BF16;
    }
  }

  private final Purpose purpose;
  private final List<Node> nodes = new ArrayList<>();
  private final Map<Weight, Value> weights = new HashMap<>();

  public Graph(Purpose purpose) {
    this.purpose = purpose;
  }

  public List<Node> nodes() {
    return Collections.unmodifiableList(nodes);
  }

  /** A value that is given anew for each run. */
  public Value input(DType type, long... shape) {
    return add(new Sources.Input(), List.of(), Geometry.contiguous(type, shape));
  }

  /** The same value each time, so that the gradients of a tied weight add up. */
  public Value weight(Weight weight) {
    requireForPlan(!weight.isSparse(), "a sparse table is also used whole");
    return weights.computeIfAbsent(weight, own -> stored(new Sources.Stored(own::tensor, own)));
  }

  /** A tensor that the model holds and training does not differentiate, such as a buffer. */
  public Value state(Supplier<Tensor> tensor) {
    return stored(new Sources.Stored(tensor, null));
  }

  public Value constant(double value) {
    return constant(new float[] {(float) value}, new long[0]);
  }

  public Value constant(float[] values, long... shape) {
    return add(
        new Sources.Constant(() -> Tensor.of(values)),
        List.of(),
        Geometry.contiguous(DType.FLOAT32, shape));
  }

  public Value constant(long[] values, long... shape) {
    return add(
        new Sources.Constant(() -> Tensor.of(values)),
        List.of(),
        Geometry.contiguous(DType.INT64, shape));
  }

  /** Adds a node with one output. */
  public Value add(Op op, List<Value> inputs, Geometry output) {
    return add(op, inputs, List.of(output)).output();
  }

  public Node add(Op op, List<Value> inputs, List<Geometry> outputs) {
    for (Geometry output : outputs) {
      Undescribed.unless(output.numel() > 0, "a tensor has no elements");
    }
    Weight own = op.weight();
    boolean trained = own != null && !own.isFrozen() && purpose.isTraining();
    Node node =
        new Node(
            this, op, inputs, outputs, trained || inputs.stream().anyMatch(Value::needsGradient));
    nodes.add(node);
    return node;
  }

  /** For what only our own kernels need, and an export does not. */
  void requireForPlan(boolean condition, String obstacle) {
    Undescribed.unless(condition || purpose == Purpose.EXPORT, obstacle);
  }

  /** The type of a product's operands. Its result is always float32. */
  DType productType() {
    return purpose == Purpose.TRAINING_IN_BF16 ? DType.BFLOAT16 : DType.FLOAT32;
  }

  private Value stored(Sources.Stored source) {
    Tensor tensor = source.tensor().get();
    requireForPlan(!Gpus.holds(tensor), "the model is on a GPU");
    Geometry geometry = Geometry.of(tensor);
    requireForPlan(geometry.isPacked(), "a weight has gaps in memory");
    return add(source, List.of(), geometry);
  }
}
