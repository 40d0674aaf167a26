package dev.lockstep.model.internal.encoders;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A picture's vector: what a {@link ResNet} has before its head. */
final class ImageEncoder extends ColumnEncoder implements Pretrained {
  private final ResNet network;

  ImageEncoder(ImageColumn column) {
    super(column);
    ImageColumn.Backbone backbone = column.backbone();
    network = new ResNet(backbone.shape(), backbone.statistics(), this::child);
  }

  @Override
  public Tensor embed(Tensors inputs) {
    return network.forward(inputs.get(column.input()));
  }

  @Override
  public Value describeEmbedded(Map<String, Value> inputs) {
    return network.describe(Value.named(inputs, column.input()));
  }

  @Override
  public Path weightsAt(Path encoder) {
    return ResNetFile.weightsAt(encoder);
  }

  @Override
  public Optional<String> storedName(String own, Set<String> stored) {
    return ResNetFile.storedName(own, stored);
  }
}
