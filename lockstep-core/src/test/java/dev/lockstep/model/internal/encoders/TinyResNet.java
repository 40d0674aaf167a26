package dev.lockstep.model.internal.encoders;

import dev.lockstep.Reference;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.model.internal.columns.ResNetShape;
import dev.lockstep.model.internal.columns.ResNetShape.Block;
import dev.lockstep.model.internal.columns.ResNetShape.Stage;
import dev.lockstep.model.internal.columns.ResNetShape.Stem;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import java.util.Locale;

/** The ResNets that have twins in {@code checks/reference.py}. */
public enum TinyResNet {
  BASIC,
  BOTTLENECK,
  GROUPED;

  public ResNetShape shape() {
    return switch (this) {
      case BASIC ->
          new ResNetShape(
              Block.BASIC, Stem.POOLED, 3, 2, 1, List.of(new Stage(1, 2, 2), new Stage(2, 3, 3)));
      case BOTTLENECK ->
          new ResNetShape(
              Block.BOTTLENECK,
              Stem.PLAIN,
              1,
              2,
              1,
              List.of(new Stage(1, 2, 5), new Stage(1, 3, 6)));
      case GROUPED ->
          new ResNetShape(
              Block.BOTTLENECK,
              Stem.POOLED,
              1,
              3,
              2,
              List.of(new Stage(1, 4, 3), new Stage(1, 6, 5)));
    };
  }

  /** With the twin's weights, and the statistics of this name. */
  public Module module(String statistics) {
    Module module = moduleOf(shape(), ImageColumn.Statistics.valueOf(statistics));
    module.loadState(state());
    return module;
  }

  Tensors state() {
    return Reference.tensors(key("state"));
  }

  Tensor reference(String name) {
    return Reference.tensor(key(name));
  }

  private String key(String name) {
    return "resnet/" + name().toLowerCase(Locale.ROOT) + "/" + name;
  }

  static Module moduleOf(ResNetShape shape, ImageColumn.Statistics statistics) {
    return new Module() {
      private final ResNet network = new ResNet(shape, statistics, this::child);

      @Override
      public Tensor forward(Tensor input) {
        return network.forward(input);
      }

      @Override
      protected Value describe(Value input) {
        return network.describe(input);
      }
    };
  }
}
