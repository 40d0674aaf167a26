package dev.lockstep.nn;

import dev.lockstep.BadInputException;
import dev.lockstep.graph.internal.Node;
import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.nn.internal.DescribedLoss;
import dev.lockstep.nn.internal.Labels;
import dev.lockstep.nn.internal.LossSum;
import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.Autocast;
import java.util.Arrays;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * Cross-entropy of logits {@code [rows, classes, ...]}. Labels are class numbers, or probabilities
 * in the shape of the logits. Immutable.
 */
public final class CrossEntropy extends DescribedLoss implements LossFunction {
  private final double @Nullable [] classWeights;
  private final long ignoredLabel;
  private final double smoothing;

  CrossEntropy(double @Nullable [] classWeights, long ignoredLabel, double smoothing) {
    this.classWeights = classWeights;
    this.ignoredLabel = ignoredLabel;
    this.smoothing = smoothing;
  }

  /** One weight per class. The loss is then a weighted mean. */
  public CrossEntropy classWeights(double... weights) {
    Arrays.stream(weights).forEach(weight -> Require.notNegative("a class weight", weight));
    return new CrossEntropy(weights.clone(), ignoredLabel, smoothing);
  }

  /** The label that counts for nothing; -100 by default. */
  public CrossEntropy ignoring(long label) {
    return new CrossEntropy(classWeights, label, smoothing);
  }

  public CrossEntropy labelSmoothing(double smoothing) {
    return new CrossEntropy(
        classWeights, ignoredLabel, Require.fraction("label smoothing", smoothing));
  }

  @Override
  public Loss apply(Tensor output, Tensor labels) {
    return apply(output, labels, RowWeights.EQUAL);
  }

  /** A row counts by its own weight times that of its class. */
  @Override
  public Loss apply(Tensor output, Tensor labels, Tensor weights) {
    return apply(output, labels, RowWeights.of(weights, output));
  }

  private Loss apply(Tensor output, Tensor labels, RowWeights rows) {
    Tensor logits = Autocast.widened(output);
    long classes = logits.dim() < 2 ? 0 : logits.size(1);
    if (labels.dtype().isFloatingPoint()
        && classes > 1
        && Arrays.equals(labels.shape(), logits.shape())) {
      return Loss.of(
          sum(logits, labels.to(logits.dtype()), classes, -100, rows),
          rows.total(logits.numel() / classes));
    }
    long[] numbers = Labels.classes(logits, labels);
    Tensor targets = labels.to(DType.INT64);
    if (targets.dim() == logits.dim()) {
      targets = targets.squeeze(1);
    }
    double weight = 0;
    for (int i = 0; i < numbers.length; i++) {
      if (numbers[i] != ignoredLabel) {
        int index = Labels.inRange(numbers[i], classes);
        double ofClass = classWeights == null ? 1 : weightsOf(classWeights, classes)[index];
        weight += ofClass * rows.ofElement(i, numbers.length);
      }
    }
    return Loss.of(sum(logits, targets, classes, ignoredLabel, rows), weight);
  }

  @Override
  protected Value describe(Value output, Value labels, @Nullable Value weights) {
    Undescribed.unlessFitting(
        output.dim() >= 2 && output.geometry().bytes() <= Integer.MAX_VALUE, output);
    int classes = (int) output.size(1);
    double[] ofClass =
        classWeights != null
            ? weightsOf(classWeights, classes)
            : DoubleStream.generate(() -> 1).limit(classes).toArray();
    float[] negated = new float[classes];
    IntStream.range(0, classes).forEach(i -> negated[i] = (float) -ofClass[i]);
    Value logits = classesLast(output);
    Value ofEachClass = logits.logSoftmax(1).mul(output.graph().constant(negated, classes));
    long rows = output.size(0);
    if (labels.type().isFloatingPoint()
        && classes > 1
        && Arrays.equals(labels.shape(), output.shape())) {
      Value shares = classesLast(labels.to(DType.FLOAT32));
      Value smoothed = smoothing == 0 ? shares : shares.mul(1 - smoothing).add(smoothing / classes);
      return LossSum.ofMean(ofEachClass.mul(smoothed).sum(1).reshape(rows, -1), weights);
    }
    long[] places = ArrayUtils.remove(output.shape(), 1);
    Undescribed.unlessFitting(
        Arrays.equals(labels.shape(), places)
            || Arrays.equals(labels.shape(), ArrayUtils.insert(1, places, 1)),
        output,
        labels);
    Node picked = new ClassLoss(ofClass, ignoredLabel).of(logits, labels.reshape(-1));
    Value losses =
        smoothing == 0
            ? picked.output()
            : picked
                .output()
                .mul(1 - smoothing)
                .add(ofEachClass.sum(1).mul(picked.output(2)).mul(smoothing / classes));
    return LossSum.of(losses.reshape(rows, -1), picked.output(1).reshape(rows, -1).sum(1), weights);
  }

  /** From {@code [rows, classes, ...]} to a matrix. */
  private static Value classesLast(Value values) {
    return values
        .reshape(values.size(0), values.size(1), -1)
        .transpose(1, 2)
        .reshape(-1, values.size(1));
  }

  private Tensor sum(Tensor logits, Tensor targets, long classes, long ignored, RowWeights rows) {
    Tensor weights =
        classWeights == null
            ? null
            : Tensor.of(weightsOf(classWeights, classes)).to(logits.dtype());
    return Losses.sum(
        rows,
        reduction ->
            Kernels.call(
                "cross_entropy_loss", logits, targets, weights, reduction, ignored, smoothing));
  }

  private static double[] weightsOf(double[] weights, long classes) {
    if (weights.length != classes) {
      throw new BadInputException(
          weights.length + " class weights do not fit " + classes + " classes");
    }
    return weights;
  }
}
