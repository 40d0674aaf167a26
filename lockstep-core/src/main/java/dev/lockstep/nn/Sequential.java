package dev.lockstep.nn;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;
import java.util.List;

/** Layers applied in turn, named {@code 0}, {@code 1} and so on. */
public final class Sequential extends Module {
  private final List<Module> layers;

  private Sequential(List<? extends Module> layers) {
    this.layers = List.copyOf(layers);
    for (int i = 0; i < layers.size(); i++) {
      child(Integer.toString(i), layers.get(i));
    }
  }

  public static Sequential of(Module... layers) {
    return new Sequential(List.of(layers));
  }

  public static Sequential of(List<? extends Module> layers) {
    return new Sequential(layers);
  }

  public List<Module> layers() {
    return layers;
  }

  @Override
  public Tensor forward(Tensor input) {
    Tensor value = input;
    Module last = null;
    for (Module layer : layers) {
      // Nobody else has a linear layer's output, unless autograd does.
      boolean inPlace = layer instanceof ReLU && last instanceof Linear && !value.requiresGrad();
      value = inPlace ? Tensor.call("relu_", value).get(0) : layer.forward(value);
      last = layer;
    }
    return value;
  }

  @Override
  protected Value describe(Value input) {
    Value value = input;
    for (Module layer : layers) {
      value = applied(layer, value);
    }
    return value;
  }
}
