package dev.lockstep.model.internal.networks;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Setting;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Sequential;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** {@code dcn}: cross layers with full matrices beside a perceptron (Wang et al., 2021). */
final class CrossNetwork extends TabularNetwork {
  private static final int MOST_LAYERS = 1000;

  private final Sequential cross;
  private final Sequential deep;
  private final Linear head;

  static Function<Sizes, Module> read(Setting model) {
    int layers = model.option("cross_layers").atMost(MOST_LAYERS).count(1, 2);
    return sizes -> new CrossNetwork(sizes, layers);
  }

  private CrossNetwork(Sizes sizes, int crossLayers) {
    super(sizes);
    long width = flatWidth();
    List<Linear> layers =
        Stream.generate(() -> new Linear(width, width)).limit(crossLayers).toList();
    cross = child("cross", Sequential.of(layers));
    deep = child("deep", Sequential.of(stack(width, sizes.hidden(), sizes.dropout())));
    head = child("head", new Linear(width + widthAfter(width, sizes.hidden()), sizes.outputs()));
  }

  @Override
  Tensor logits(Tensors inputs, List<Tensor> dense, List<Tensor> fields) {
    Tensor first = flat(dense, fields);
    Tensor crossed = first;
    for (Module layer : cross.layers()) {
      crossed = first.mul(layer.forward(crossed)).add(crossed);
    }
    return head.forward(join(List.of(crossed, deep.forward(first))));
  }

  @Override
  Value describeLogits(Map<String, Value> inputs, List<Value> dense, List<Value> fields) {
    Value first = describeFlat(dense, fields);
    Value crossed = first;
    for (Module layer : cross.layers()) {
      crossed = first.mul(applied(layer, crossed)).add(crossed);
    }
    return applied(head, Value.cat(List.of(crossed, applied(deep, first)), 1));
  }
}
