package dev.lockstep.graph.internal.onnx;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The nodes of an ONNX model, in the order in which they run. Every value gets a name of its own.
 */
public final class OnnxGraph {
  /** An attribute is a whole number, a string, a list of either, or a Double. */
  record Call(
      String operator, Map<String, ?> attributes, List<String> inputs, List<String> outputs) {}

  /** {@code elements} makes a tensor of them in the current scope, or else they are strings. */
  record Initializer(
      String name,
      OnnxType type,
      List<Long> shape,
      @Nullable Supplier<Tensor> elements,
      List<String> strings) {}

  final List<Call> calls = new ArrayList<>();
  final List<Initializer> initializers = new ArrayList<>();

  private final List<OnnxPort> inputs = new ArrayList<>();
  private final List<OnnxPort> outputs = new ArrayList<>();
  private final Set<String> names = new HashSet<>();

  /** The outputs keep their names, whatever else would like to have them. */
  public OnnxGraph(Collection<String> outputNames) {
    for (String name : outputNames) {
      Require.that(names.add(name), "two outputs would be named " + Spelling.quote(name));
    }
  }

  public List<OnnxPort> inputs() {
    return List.copyOf(inputs);
  }

  public List<OnnxPort> outputs() {
    return List.copyOf(outputs);
  }

  /** Called once, before all else. An input that is named like an output gains {@code _input}. */
  public List<OnnxValue> addInputs(List<OnnxPort> ports) {
    Set<String> ofOutputs = Set.copyOf(names);
    ports.forEach(port -> names.add(port.name()));
    for (OnnxPort port : ports) {
      String name = port.name();
      if (ofOutputs.contains(name)) {
        do {
          name += "_input";
        } while (!names.add(name));
      }
      inputs.add(name.equals(port.name()) ? port : port.renamed(name));
    }
    return inputs.stream().map(port -> new OnnxValue(this, port.name(), port.type())).toList();
  }

  /** The port has one of the names that the graph was made with. */
  public void output(OnnxPort port, OnnxValue value) {
    outputs.add(port);
    calls.add(new Call("Identity", Map.of(), List.of(value.name()), List.of(port.name())));
  }

  /** Adds a node with so many outputs of one type. */
  public List<OnnxValue> node(
      String operator, Map<String, ?> attributes, List<OnnxValue> from, OnnxType type, int count) {
    List<String> results = Stream.generate(() -> unused(operator)).limit(count).toList();
    calls.add(new Call(operator, attributes, from.stream().map(OnnxValue::name).toList(), results));
    return results.stream().map(name -> new OnnxValue(this, name, type)).toList();
  }

  /** {@code elements} is called when the graph is written. It may give any shape and type. */
  public OnnxValue tensor(String name, DType type, long[] shape, Supplier<Tensor> elements) {
    List<Long> sizes = Arrays.stream(shape).boxed().toList();
    return add(
        new Initializer(
            unused(name), OnnxType.of(type), sizes, () -> elements.get().to(type), List.of()));
  }

  public OnnxValue numbers(OnnxType type, double[] values, long... shape) {
    return tensor("constant", DType.valueOf(type.name()), shape, () -> Tensor.of(values));
  }

  public OnnxValue longs(long... values) {
    return tensor("constant", DType.INT64, new long[] {values.length}, () -> Tensor.of(values));
  }

  public OnnxValue strings(List<String> values) {
    List<Long> shape = List.of((long) values.size());
    return add(new Initializer(unused("constant"), OnnxType.STRING, shape, null, values));
  }

  private OnnxValue add(Initializer initializer) {
    initializers.add(initializer);
    return new OnnxValue(this, initializer.name(), initializer.type());
  }

  private String unused(String wanted) {
    String name = wanted;
    for (int number = names.size(); !names.add(name); number++) {
      name = wanted + "_" + number;
    }
    return name;
  }
}
