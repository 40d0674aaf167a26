package dev.lockstep.model.internal.networks;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Output;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Divides a network's one output among several labels, in their order. */
final class Heads extends Module {
  final Module network;
  private final List<Label> labels;

  private Heads(Module network, List<Label> labels) {
    this.network = child("network", network);
    this.labels = labels;
  }

  /** With one label, the network is left as it is. */
  static Supplier<Module> over(Supplier<Module> network, List<Label> labels) {
    return labels.size() == 1 ? network : () -> new Heads(network.get(), labels);
  }

  @Override
  public Tensors forward(Tensors inputs) {
    return divide(network.forward(inputs));
  }

  @Override
  public Output forward(Tensors inputs, Tensors values) {
    Output output = network.forward(inputs, values);
    return new Output(divide(output.tensors()), output.loss());
  }

  @Override
  protected Map<String, Value> describeNamed(Map<String, Value> inputs) {
    Iterator<Value> parts = split(Value.named(applied(network, inputs), OUTPUT), labels).iterator();
    Map<String, Value> named = new LinkedHashMap<>();
    labels.forEach(label -> named.put(label.name(), parts.next()));
    return named;
  }

  /** Each label's part of the last dimension. */
  static List<Value> split(Value output, List<Label> labels) {
    return output.split(output.dim() - 1, labels.stream().mapToLong(Label::outputs).toArray());
  }

  private Tensors divide(Tensors output) {
    Map<String, Tensor> parts = new LinkedHashMap<>();
    long start = 0;
    for (Label label : labels) {
      parts.put(label.name(), output.only().narrow(-1, start, label.outputs()));
      start += label.outputs();
    }
    return Tensors.of(parts);
  }
}
