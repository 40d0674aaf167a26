package dev.lockstep.graph.internal;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.onednn.Primitives;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Pooling of images {@code [rows, channels, height, width]}, which lie channels last. */
public final class Pools {
  private Pools() {}

  public static Value max(Value input, List<Long> window, Primitives.Sliding by) {
    Geometry output = slide(input, window, by);
    return input
        .graph()
        .add(
            new Max(window, by),
            List.of(images(input)),
            List.of(output, output.packed(DType.INT64)))
        .output();
  }

  public static Value average(Value input, List<Long> window, Primitives.Sliding by) {
    Geometry output = slide(input, window, by);
    return images(input).apply(new Average(window, by), output);
  }

  /** Down to a given size. */
  public static Value adaptiveAverage(Value input, long height, long width) {
    Value images = images(input);
    return images.apply(
        new AdaptiveAverage(),
        Convolve.channelsLast(DType.FLOAT32, input.size(0), input.size(1), height, width));
  }

  private static Value images(Value input) {
    Undescribed.unlessFitting(input.type() == DType.FLOAT32 && input.dim() == 4, input);
    return input.laidOut(Convolve.channelsLast(DType.FLOAT32, input.shape()));
  }

  private static Geometry slide(Value input, List<Long> window, Primitives.Sliding by) {
    Undescribed.unlessFitting(input.dim() == 4, input);
    return Convolve.slide(input, input.size(1), window, by);
  }

  private static Geometry likeInput(Node node) {
    return Convolve.channelsLast(DType.FLOAT32, node.input(0).shape());
  }

  /** Its second output says where each maximum was. */
  record Max(List<Long> window, Primitives.Sliding by) implements Op {
    @Override
    public void bind(Node node, Binding on) {
      on.call(
          "max_pool2d_with_indices.out",
          node.input(0),
          window,
          by.stride(),
          by.padding(),
          by.dilation(),
          false,
          node.output(),
          node.output(1));
    }

    @Override
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      return Op.some(
          Aten.call(
              "max_pool2d_with_indices_backward.grad_input",
              likeInput(node),
              images(gradient),
              node.input(0),
              window,
              by.stride(),
              by.padding(),
              by.dilation(),
              false,
              node.output(1)));
    }
  }

  record Average(List<Long> window, Primitives.Sliding by) implements Op {
    @Override
    public void bind(Node node, Binding on) {
      on.call(
          "avg_pool2d.out",
          node.input(0),
          window,
          by.stride(),
          by.padding(),
          false,
          true,
          null,
          node.output());
    }

    @Override
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      return Op.some(
          Aten.call(
              "avg_pool2d_backward.grad_input",
              likeInput(node),
              images(gradient),
              node.input(0),
              window,
              by.stride(),
              by.padding(),
              false,
              true,
              null));
    }
  }

  /** To the output's size. */
  record AdaptiveAverage() implements Op {
    @Override
    public void bind(Node node, Binding on) {
      on.call(
          "_adaptive_avg_pool2d.out",
          node.input(0),
          List.of(node.output().size(2), node.output().size(3)),
          node.output());
    }

    @Override
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      Value input = node.input(0);
      return Op.some(
          gradient.size(2) * gradient.size(3) == 1
              ? gradient.mul(1.0 / (input.size(2) * input.size(3))).expand(input.shape())
              : Aten.call(
                  "_adaptive_avg_pool2d_backward.out", likeInput(node), images(gradient), input));
    }
  }
}
