package dev.lockstep.nn;

import dev.lockstep.BadInputException;
import dev.lockstep.graph.internal.Activation;
import dev.lockstep.graph.internal.Aten;
import dev.lockstep.graph.internal.Op;
import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.nn.internal.DescribedLoss;
import dev.lockstep.nn.internal.Labels;
import dev.lockstep.nn.internal.LossSum;
import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.Autocast;
import java.nio.FloatBuffer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A loss that compares each output with a label of its own. */
final class ElementLoss extends DescribedLoss implements LossFunction {
  /** Which, under libtorch's name for it. */
  enum Kind {
    BINARY("binary_cross_entropy_with_logits"),
    SQUARED("mse_loss"),
    ABSOLUTE("l1_loss"),
    HUBER("huber_loss");

    private final String operator;

    Kind(String operator) {
      this.operator = operator;
    }
  }

  private final Kind kind;

  /** The weight of a positive label, or Huber's delta. */
  private final double setting;

  ElementLoss(Kind kind, double setting) {
    this.kind = kind;
    this.setting = setting;
  }

  @Override
  public Loss apply(Tensor output, Tensor labels) {
    return apply(output, labels, RowWeights.EQUAL);
  }

  @Override
  public Loss apply(Tensor output, Tensor labels, Tensor weights) {
    return apply(output, labels, RowWeights.of(weights, output));
  }

  private Loss apply(Tensor output, Tensor labels, RowWeights weights) {
    Tensor wide = Autocast.widened(output);
    Tensor targets = Labels.shapedLike(wide, labels).to(wide.dtype());
    Tensor sum = Losses.sum(weights, reduction -> call(wide, targets, reduction));
    return Loss.of(sum, weights.total(wide.numel()));
  }

  private Tensor call(Tensor output, Tensor labels, int reduction) {
    if (kind == Kind.BINARY) {
      requireProbabilities(FloatBuffer.wrap(labels.toFloatArray()));
      return Kernels.call(
          kind.operator,
          output,
          labels,
          null,
          setting == 1 ? null : Tensor.scalar(setting),
          reduction);
    }
    return kind == Kind.HUBER
        ? Kernels.call(kind.operator, output, labels, reduction, setting)
        : Kernels.call(kind.operator, output, labels, reduction);
  }

  @Override
  protected Value describe(Value output, Value labels, @Nullable Value weights) {
    Undescribed.unlessFitting(
        output.type() == DType.FLOAT32 && Labels.fit(output.shape(), labels.shape()),
        output,
        labels);
    Value targets = labels.reshape(output.shape()).to(DType.FLOAT32).contiguous();
    return LossSum.ofMean(
        kind == Kind.BINARY ? binary(output, targets) : distance(output.sub(targets)), weights);
  }

  private Value distance(Value error) {
    return switch (kind) {
      case SQUARED -> error.mul(error).withGradient(error, gradient -> error.mul(gradient.mul(2)));
      case ABSOLUTE ->
          Aten.like("abs.out", error).withGradient(error, Aten.like("sign.out", error)::mul);
      default -> {
        Value slope = Aten.like("clamp.out", error, -setting, setting);
        yield slope.mul(error.sub(slope.mul(0.5))).withGradient(error, slope::mul);
      }
    };
  }

  private Value binary(Value logits, Value given) {
    Op checked =
        (node, on) -> {
          FloatBuffer values = on.bytes(given).asFloatBuffer();
          on.run(() -> requireProbabilities(values));
          on.call("copy_", node.output(), given);
        };
    Value labels = given.apply(checked, given.geometry().packed(DType.FLOAT32));
    Value positive = labels.mul(setting);
    UnaryOperator<Value> weighted =
        value -> setting == 1 ? value : value.mul(labels.mul(setting - 1).add(1));
    return weighted
        .apply(Activation.SOFTPLUS.of(logits))
        .sub(logits.mul(positive))
        .withGradient(
            logits,
            gradient -> weighted.apply(Activation.SIGMOID.of(logits)).sub(positive).mul(gradient));
  }

  private static void requireProbabilities(FloatBuffer labels) {
    for (int i = 0; i < labels.limit(); i++) {
      if (labels.get(i) < 0 || labels.get(i) > 1) {
        throw new BadInputException(
            "the label " + labels.get(i) + " is out of range: binary cross-entropy takes 0 to 1");
      }
    }
  }
}
