package dev.lockstep.model.internal.columns;

import dev.lockstep.graph.internal.Aten;
import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.internal.DescribedLoss;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A loss of plain labels, as one of a label's tensor. It leaves out those that are unseen. */
final class TargetLoss extends DescribedLoss implements LossFunction {
  private final Target target;
  private final Label label;
  private final LossFunction plain;
  private final boolean mayBeUnseen;

  TargetLoss(Target target, Label label, LossFunction plain) {
    this.target = target;
    this.label = label;
    this.plain = plain;
    mayBeUnseen = label.classes().size() > ClassLabel.FEW_CLASSES;
  }

  @Override
  public Loss apply(Tensor output, Tensor values) {
    Tensor seen =
        mayBeUnseen ? Tensor.arange(values.size(0)).maskedSelect(target.plain(values).ge(0)) : null;
    return seen == null || seen.numel() == values.size(0)
        ? ofAll(output, values)
        : ofAll(
            output.indexSelect(0, DeviceTensors.beside(seen, output)), values.indexSelect(0, seen));
  }

  private Loss ofAll(Tensor output, Tensor values) {
    Tensor own = target.plain(values).to(label.type());
    return target.hasWeights()
        ? plain.apply(output, own, target.weights(values))
        : plain.apply(output, own);
  }

  /** A plan has a fixed number of rows, so an unseen label gets a weight of 0. */
  @Override
  protected Value describe(Value output, Value values, @Nullable Value outer) {
    Undescribed.unlessFitting(outer == null, values);
    List<Value> columns = values.dim() == 1 ? List.of(values) : values.unbind(1);
    Value own = columns.get(0).to(label.type());
    Value weights = target.hasWeights() ? columns.get(columns.size() - 1).to(DType.FLOAT64) : null;
    if (!mayBeUnseen) {
      return describe(plain, output, own, weights);
    }
    Value seen = Aten.call("ge.Scalar_out", own.geometry().packed(DType.FLOAT64), own, 0);
    return describe(
        plain,
        output,
        Aten.like("clamp_min.out", own, 0),
        weights == null ? seen : weights.mul(seen));
  }
}
