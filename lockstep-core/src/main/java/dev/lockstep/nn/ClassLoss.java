package dev.lockstep.nn;

import dev.lockstep.graph.internal.Binding;
import dev.lockstep.graph.internal.Node;
import dev.lockstep.graph.internal.Op;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.nn.internal.Labels;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The cross-entropy of each row's class, from logits {@code [rows, classes]} and float64 labels.
 * Its further outputs are the class's weight, whether the row counts, and the log-probabilities.
 */
final class ClassLoss implements Op {
  private final double[] classWeights;
  private final long ignoredLabel;

  ClassLoss(double[] classWeights, long ignoredLabel) {
    this.classWeights = classWeights;
    this.ignoredLabel = ignoredLabel;
  }

  Node of(Value logits, Value labels) {
    Geometry floats = Geometry.contiguous(DType.FLOAT32, labels.numel());
    Geometry doubles = floats.packed(DType.FLOAT64);
    return labels
        .graph()
        .add(
            this,
            List.of(logits, labels.laidOut(doubles)),
            List.of(floats, doubles, floats, Geometry.contiguous(DType.FLOAT32, logits.shape())));
  }

  @Override
  public void bind(Node node, Binding on) {
    DoubleBuffer labels = on.bytes(node.input(1)).asDoubleBuffer();
    FloatBuffer losses = on.bytes(node.output()).asFloatBuffer();
    DoubleBuffer weights = on.bytes(node.output(1)).asDoubleBuffer();
    FloatBuffer counted = on.bytes(node.output(2)).asFloatBuffer();
    FloatBuffer logProbabilities = on.bytes(node.output(3)).asFloatBuffer();
    on.call("_log_softmax.out", node.input(0), 1, false, node.output(3));
    on.run(
        () -> {
          for (int row = 0; row < labels.limit(); row++) {
            int label = classOf(labels.get(row));
            double weight = label < 0 ? 0 : classWeights[label];
            losses.put(
                row,
                label < 0
                    ? 0
                    : (float) -weight * logProbabilities.get(row * classWeights.length + label));
            weights.put(row, weight);
            counted.put(row, label < 0 ? 0 : 1);
          }
        });
  }

  /** A row's is its probabilities, less 1 at its class, times its weight. */
  @Override
  public List<@Nullable Value> gradients(Node node, Value gradient) {
    Value logProbabilities = node.output(3);
    List<Geometry> outputs =
        List.of(
            logProbabilities.geometry(), Geometry.contiguous(DType.FLOAT32, gradient.numel(), 1));
    return Op.some(
        node.graph()
            .add(
                this::bindBackward,
                List.of(logProbabilities, node.input(1), gradient.contiguous()),
                outputs)
            .output());
  }

  private void bindBackward(Node node, Binding on) {
    DoubleBuffer labels = on.bytes(node.input(1)).asDoubleBuffer();
    FloatBuffer ofLosses = on.bytes(node.input(2)).asFloatBuffer();
    FloatBuffer gradient = on.bytes(node.output()).asFloatBuffer();
    FloatBuffer factors = on.bytes(node.output(1)).asFloatBuffer();
    on.call("exp.out", node.input(0), node.output());
    on.run(
        () -> {
          for (int row = 0; row < labels.limit(); row++) {
            int label = classOf(labels.get(row));
            factors.put(row, label < 0 ? 0 : (float) classWeights[label] * ofLosses.get(row));
            if (label >= 0) {
              int place = row * classWeights.length + label;
              gradient.put(place, gradient.get(place) - 1);
            }
          }
        });
    on.call("mul_.Tensor", node.output(), node.output(1));
  }

  /** -1 for the label that is ignored. */
  private int classOf(double label) {
    long number = Labels.whole(label);
    return number == ignoredLabel ? -1 : Labels.inRange(number, classWeights.length);
  }
}
