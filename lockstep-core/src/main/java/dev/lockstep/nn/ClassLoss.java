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
 * The negative log-likelihood of each row's class, from log-probabilities {@code [rows, classes]}
 * and float64 labels. Its further outputs are the class's weight, and whether the row counts.
 */
final class ClassLoss implements Op {
  private final double[] classWeights;
  private final long ignoredLabel;

  ClassLoss(double[] classWeights, long ignoredLabel) {
    this.classWeights = classWeights;
    this.ignoredLabel = ignoredLabel;
  }

  Node of(Value logProbabilities, Value labels) {
    Geometry floats = Geometry.contiguous(DType.FLOAT32, labels.numel());
    Geometry doubles = floats.packed(DType.FLOAT64);
    return labels
        .graph()
        .add(
            this,
            List.of(logProbabilities, labels.laidOut(doubles)),
            List.of(floats, doubles, floats));
  }

  @Override
  public void bind(Node node, Binding on) {
    FloatBuffer logProbabilities = on.bytes(node.input(0)).asFloatBuffer();
    DoubleBuffer labels = on.bytes(node.input(1)).asDoubleBuffer();
    FloatBuffer losses = on.bytes(node.output()).asFloatBuffer();
    DoubleBuffer weights = on.bytes(node.output(1)).asDoubleBuffer();
    FloatBuffer counted = on.bytes(node.output(2)).asFloatBuffer();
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

  @Override
  public List<@Nullable Value> gradients(Node node, Value gradient) {
    return Op.some(
        node.graph()
            .add(
                this::bindBackward,
                List.of(gradient.contiguous(), node.input(1)),
                node.input(0).geometry()));
  }

  private void bindBackward(Node node, Binding on) {
    FloatBuffer ofLosses = on.bytes(node.input(0)).asFloatBuffer();
    DoubleBuffer labels = on.bytes(node.input(1)).asDoubleBuffer();
    FloatBuffer gradient = on.bytes(node.output()).asFloatBuffer();
    on.call("zero_", node.output());
    on.run(
        () -> {
          for (int row = 0; row < labels.limit(); row++) {
            int label = classOf(labels.get(row));
            if (label >= 0) {
              gradient.put(
                  row * classWeights.length + label,
                  (float) -classWeights[label] * ofLosses.get(row));
            }
          }
        });
  }

  /** -1 for the label that is ignored. */
  private int classOf(double label) {
    long number = Labels.whole(label);
    return number == ignoredLabel ? -1 : Labels.inRange(number, classWeights.length);
  }
}
