package dev.lockstep.model.internal.networks;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.SequenceColumn;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Sequential;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A perceptron over all features: {@code mlp}. With a linear model added, it is {@code wide_deep}
 * (Cheng et al., 2016), and with the products of all pairs of fields too, {@code deepfm} (Guo et
 * al., 2017).
 */
final class DeepNetwork extends TabularNetwork {
  private final Sequential deep;
  private final @Nullable Fields wide;
  private final @Nullable Linear wideDense;
  private final boolean paired;
  private final @Nullable Linear pairClasses;

  DeepNetwork(Sizes sizes, boolean linear, boolean pairs) {
    super(sizes);
    deep = child("deep", perceptron(flatWidth()));
    // Attention is not linear.
    Features plain = sizes.features().without(SequenceColumn.class);
    wide = linear ? child("wide", new Fields(plain, sizes.outputs())) : null;
    wideDense =
        linear && denseWidth > 0
            ? child("wide_dense", new Linear(denseWidth, sizes.outputs(), false))
            : null;
    paired = pairs && table.count() > 1;
    // One number added to every class's logit would change nothing.
    pairClasses =
        paired && sizes.outputs() > 1
            ? child("pairs", new Linear(sizes.embedding(), sizes.outputs(), false))
            : null;
  }

  @Override
  Tensor logits(Tensors inputs, List<Tensor> dense, List<Tensor> fields) {
    Tensor logits = deep.forward(flat(dense, fields));
    if (wide != null && !fields.isEmpty()) {
      logits = logits.add(join(wide.embed(inputs)).sum(1));
    }
    if (wideDense != null) {
      logits = logits.add(wideDense.forward(join(dense)));
    }
    if (paired) {
      Tensor all = join(fields);
      Tensor products = all.sum(1).square().sub(all.square().sum(1)).mul(0.5);
      logits =
          logits.add(
              pairClasses == null ? products.sum(1).unsqueeze(1) : pairClasses.forward(products));
    }
    return logits;
  }

  @Override
  Value describeLogits(Map<String, Value> inputs, List<Value> dense, List<Value> fields) {
    Value logits = applied(deep, describeFlat(dense, fields));
    if (wide != null && !fields.isEmpty()) {
      logits = logits.add(Value.cat(wide.describeFields(inputs), 1).sum(1));
    }
    if (wideDense != null) {
      logits = logits.add(applied(wideDense, Value.cat(dense, 1)));
    }
    if (paired) {
      Value all = Value.cat(fields, 1);
      Value sum = all.sum(1);
      Value products =
          sum.mul(sum)
              .sub(all.mul(all).sum(1))
              .mul(0.5)
              .withGradient(all, gradient -> sum.unsqueeze(1).sub(all).mul(gradient.unsqueeze(1)));
      logits =
          logits.add(
              pairClasses == null ? products.sum(1).unsqueeze(1) : applied(pairClasses, products));
    }
    return logits;
  }
}
