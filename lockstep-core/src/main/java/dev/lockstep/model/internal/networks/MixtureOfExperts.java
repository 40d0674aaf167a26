package dev.lockstep.model.internal.networks;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Setting;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Sequential;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * {@code mmoe}: perceptrons that all labels share, and for each label a gate that mixes them and a
 * tower on that mixture (Ma et al., 2018).
 */
final class MixtureOfExperts extends TabularNetwork {
  private static final int MOST_EXPERTS = 1000;

  private final List<Module> experts;
  private final List<Module> gates;
  private final List<Module> towers;

  static Function<Sizes, Module> read(Setting model) {
    int experts = model.option("experts").atMost(MOST_EXPERTS).count(1, 4);
    List<Integer> tower = model.option("tower").counts(1, List.of(64));
    if (model.option("hidden").isPresent() && model.option("hidden").list().isEmpty()) {
      throw model.option("hidden").error("has the widths of each expert, and needs at least one");
    }
    return sizes -> new MixtureOfExperts(sizes, experts, tower);
  }

  private MixtureOfExperts(Sizes sizes, int count, List<Integer> tower) {
    super(sizes);
    long width = flatWidth();
    long mixed = widthAfter(width, sizes.hidden());
    experts =
        children(
            "experts",
            Stream.generate(() -> Sequential.of(stack(width, sizes.hidden(), sizes.dropout())))
                .limit(count));
    gates = children("gates", sizes.labels().stream().map(label -> new Linear(width, count)));
    towers =
        children(
            "towers",
            sizes.labels().stream()
                .map(label -> perceptron(mixed, tower, sizes.dropout(), label.outputs())));
  }

  private List<Module> children(String name, Stream<? extends Module> modules) {
    return child(name, Sequential.of(modules.toList())).layers();
  }

  @Override
  Tensor logits(Tensors inputs, List<Tensor> dense, List<Tensor> fields) {
    Tensor flat = flat(dense, fields);
    Tensor all = Tensor.stack(experts.stream().map(expert -> expert.forward(flat)).toList(), 1);
    List<Tensor> outputs = new ArrayList<>();
    for (int label = 0; label < gates.size(); label++) {
      Tensor shares = gates.get(label).forward(flat).softmax(1).unsqueeze(2);
      outputs.add(towers.get(label).forward(all.mul(shares).sum(1)));
    }
    return join(outputs);
  }

  @Override
  Value describeLogits(Map<String, Value> inputs, List<Value> dense, List<Value> fields) {
    Value flat = describeFlat(dense, fields);
    Value all =
        Value.cat(experts.stream().map(expert -> applied(expert, flat).unsqueeze(1)).toList(), 1);
    List<Value> outputs = new ArrayList<>();
    for (int label = 0; label < gates.size(); label++) {
      Value shares = applied(gates.get(label), flat).softmax(1).unsqueeze(2);
      outputs.add(applied(towers.get(label), all.mul(shares).sum(1)));
    }
    return Value.cat(outputs, 1);
  }
}
