package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.onednn.Primitives;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Pooling of images {@code [rows, channels, height, width]}, which lie channels last. */
public final class Pools {
  private Pools() {}

  public static Value max(Value input, List<Long> window, Primitives.Sliding by) {
    Value images = images(input);
    Geometry output = Convolve.slide(images, images.size(1), window, by);
    return input
        .graph()
        .add(new Max(window, by), List.of(images), List.of(output, output.packed(DType.INT64)))
        .output();
  }

  public static Value average(Value input, List<Long> window, Primitives.Sliding by) {
    Value images = images(input);
    Geometry output = Convolve.slide(images, images.size(1), window, by);
    return images.apply(new Average(window, by), output);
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

  private static Geometry likeInput(Node node) {
    return Convolve.channelsLast(DType.FLOAT32, node.input(0).shape());
  }

  /** Its second output says where each maximum was. */
  record Max(List<Long> window, Primitives.Sliding by) implements Op {
    @Override
    public List<OnnxValue> export(Node node, Translation to) {
      return List.of(to.apply("MaxPool", Convolve.attributes(by, "kernel_shape", window), node));
    }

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
    public List<OnnxValue> export(Node node, Translation to) {
      // ONNX Runtime's AveragePool miscounts padding that differs between height and width.
      OnnxValue images = to.of(node.input(0));
      long channels = node.output().size(1);
      OnnxValue shares =
          images
              .like(1.0 / (window.get(0) * window.get(1)))
              .apply("Expand", to.target().longs(channels, 1, window.get(0), window.get(1)));
      return List.of(images.apply("Conv", Convolve.attributes(by, "group", channels), shares));
    }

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
    /** ONNX has no windows of several sizes, so each direction is a product. */
    @Override
    public List<OnnxValue> export(Node node, Translation to) {
      OnnxValue images = to.of(node.input(0));
      for (int dim = 3; dim >= 2; dim--) {
        int from = (int) node.input(0).size(dim);
        int size = (int) node.output().size(dim);
        long lines = dim == 3 ? node.input(0).size(2) : node.output().size(3);
        // ONNX Runtime broadcasts no matrix over a batch of no rows.
        images =
            images
                .reshape(-1, from)
                .apply("MatMul", shares(images, from, size))
                .reshape(-1, node.output().size(1), lines, size)
                .permute(List.of(0, 1, 3, 2));
      }
      return List.of(images);
    }

    /** {@code [inputs, outputs]}, with the share that each input has in each output. */
    private static OnnxValue shares(OnnxValue like, int inputs, int outputs) {
      double[] shares = new double[Math.multiplyExact(outputs, inputs)];
      for (int output = 0; output < outputs; output++) {
        int start = output * inputs / outputs;
        int end = -Math.floorDiv(-(output + 1) * inputs, outputs);
        Arrays.fill(shares, output * inputs + start, output * inputs + end, 1.0 / (end - start));
      }
      return like.like(shares, outputs, inputs).permute(List.of(1, 0));
    }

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
