package dev.lockstep.model.internal.encoders;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.ImageColumn.Statistics;
import dev.lockstep.model.internal.columns.ResNetShape;
import dev.lockstep.nn.AdaptiveAvgPool2d;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Conv2d;
import dev.lockstep.nn.Flatten;
import dev.lockstep.nn.MaxPool2d;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.ReLU;
import dev.lockstep.nn.Sequential;
import dev.lockstep.nn.Window;
import dev.lockstep.nn.internal.ModuleState;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A ResNet without its head, with torchvision's names and initialisation: from {@code [rows,
 * channels, height, width]} to {@code [rows, embedding]}.
 *
 * <p>It is no module, so that {@code conv1} and {@code layer1} lie directly in the one that holds
 * it. That one calls {@code new ResNet(shape, statistics, this::child)}.
 */
final class ResNet {
  private final ResNetShape shape;
  private final Statistics statistics;
  private final Map<String, Module> layers = new LinkedHashMap<>();

  /** Hands each of its outermost modules to {@code child}, with its name. */
  ResNet(ResNetShape shape, Statistics statistics, BiConsumer<String, Module> child) {
    this.shape = shape;
    this.statistics = statistics;
    boolean pooled = shape.stem() == ResNetShape.Stem.POOLED;
    int width = shape.stemWidth();
    layers.put("conv1", convolution(shape.channels(), width, pooled ? 7 : 3, pooled ? 2 : 1, 1));
    layers.put("bn1", norm(width));
    layers.put("relu", new ReLU());
    if (pooled) {
      layers.put("maxpool", new MaxPool2d(Window.of(3).stride(2).padding(1)));
    }
    for (int i = 0; i < shape.stages().size(); i++) {
      ResNetShape.Stage stage = shape.stages().get(i);
      List<Block> blocks = new ArrayList<>();
      while (blocks.size() < stage.blocks()) {
        blocks.add(new Block(width, stage, i > 0 && blocks.isEmpty() ? 2 : 1));
        width = stage.width();
      }
      layers.put("layer" + (i + 1), Sequential.of(blocks));
    }
    layers.put("avgpool", new AdaptiveAvgPool2d(1));
    layers.put("flatten", new Flatten());
    layers.forEach(child);
  }

  Tensor forward(Tensor pictures) {
    return forward(layers.values(), pictures);
  }

  /** As {@link #forward(Tensor)}, as nodes. */
  Value describe(Value pictures) {
    return describe(layers.values(), pictures);
  }

  private static Tensor forward(Iterable<Module> layers, Tensor input) {
    Tensor value = input;
    for (Module layer : layers) {
      value = layer.forward(value);
    }
    return value;
  }

  private static Value describe(Iterable<Module> layers, Value input) {
    Value value = input;
    for (Module layer : layers) {
      value = ModuleState.applied(layer, value);
    }
    return value;
  }

  /** It starts from He's normal values, by the fan-out, in which torchvision counts all groups. */
  private static Conv2d convolution(int inputs, int outputs, int kernel, int stride, int groups) {
    double deviation = Math.sqrt(2.0 / outputs) / kernel;
    return new Conv2d(
        Parameter.normal(deviation, outputs, inputs / groups, kernel, kernel),
        null,
        Window.of(kernel).stride(stride).padding(kernel / 2),
        groups);
  }

  private BatchNorm norm(int width) {
    BatchNorm norm =
        statistics == Statistics.SYNCHRONISED
            ? BatchNorm.synchronised(width)
            : new BatchNorm(width);
    norm.setTraining(statistics != Statistics.FIXED);
    return norm;
  }

  /** {@code relu(branch(x) + shortcut(x))}. */
  private final class Block extends Module {
    private final ReLU relu = child("relu", new ReLU());
    private final List<Module> branch = new ArrayList<>();
    private final @Nullable Sequential downsample;

    Block(int inputs, ResNetShape.Stage stage, int stride) {
      int inner = stage.inner();
      int outputs = stage.width();
      if (shape.block() == ResNetShape.Block.BASIC) {
        add(1, convolution(inputs, inner, 3, stride, 1), inner);
        add(2, convolution(inner, outputs, 3, 1, 1), outputs);
      } else {
        add(1, convolution(inputs, inner, 1, 1, 1), inner);
        add(2, convolution(inner, inner, 3, stride, shape.groups()), inner);
        add(3, convolution(inner, outputs, 1, 1, 1), outputs);
      }
      downsample =
          stride == 1 && inputs == outputs
              ? null
              : child(
                  "downsample",
                  Sequential.of(convolution(inputs, outputs, 1, stride, 1), norm(outputs)));
    }

    private void add(int number, Conv2d convolution, int width) {
      if (number > 1) {
        branch.add(relu);
      }
      branch.add(child("conv" + number, convolution));
      branch.add(child("bn" + number, norm(width)));
    }

    @Override
    public Tensor forward(Tensor input) {
      // Otherwise every layer's output would live as long as the batch.
      try (Scope scope = Scope.open()) {
        Tensor shortcut = downsample == null ? input : downsample.forward(input);
        return scope.escape(relu.forward(ResNet.forward(branch, input).add(shortcut)));
      }
    }

    @Override
    protected Value describe(Value input) {
      Value shortcut = downsample == null ? input : applied(downsample, input);
      return applied(relu, ResNet.describe(branch, input).add(shortcut));
    }
  }
}
