package dev.lockstep.graph.internal;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Batch norm by a batch's own statistics, over {@code [rows, features, ...]}.
 *
 * @param seen is lent each batch's mean and unbiased variance
 */
public record BatchNormalization(double eps, BiConsumer<Tensor, Tensor> seen) implements Op {
  public Value of(Value input, Value weight, Value bias) {
    boolean channelsLast =
        input.dim() == 4
            && input.geometry().liesLike(Convolve.channelsLast(DType.FLOAT32, input.shape()));
    Value own = channelsLast ? input : input.contiguous();
    Geometry features = weight.geometry();
    return input
        .graph()
        .add(
            this,
            List.of(own, weight, bias),
            List.of(own.geometry().packed(DType.FLOAT32), features, features))
        .output();
  }

  /** With a momentum of 1, libtorch leaves the batch's statistics in place of the running ones. */
  @Override
  public void bind(Node node, Binding on) {
    Tensor mean = Tensor.zeros(node.input(1).numel());
    Tensor variance = mean.zerosLike();
    on.call("zero_", mean);
    on.call("zero_", variance);
    on.call(
        "native_batch_norm.out",
        node.input(0),
        node.input(1),
        node.input(2),
        mean,
        variance,
        true,
        1.0,
        eps,
        node.output(),
        node.output(1),
        node.output(2));
    on.run(() -> seen.accept(mean, variance));
  }

  @Override
  public List<@Nullable Value> gradients(Node node, Value gradient) {
    Geometry like = node.output().geometry();
    Geometry features = node.output(1).geometry();
    return new ArrayList<>(
        Aten.call(
                "native_batch_norm_backward.out",
                List.of(like, features, features),
                gradient.laidOut(like),
                node.input(0),
                node.input(1),
                null,
                null,
                node.output(1),
                node.output(2),
                true,
                eps,
                List.of(true, true, true))
            .outputs());
  }
}
