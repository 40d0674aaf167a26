package dev.lockstep.model.internal.networks;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.LockstepException;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Memory;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.ShapedColumn;
import dev.lockstep.model.internal.columns.TensorColumn;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.Sequential;
import dev.lockstep.nn.internal.TensorBinding;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * A {@code sequential}: layers whose input widths are found by running a batch of no rows through
 * them.
 */
final class LayerList implements Architecture {
  /** The layers whose output may take no memory of its own. */
  private static final Set<String> VIEWS = Set.of("flatten", "dropout");

  private record Layer(String name, Setting setting, Layers.Maker maker) {}

  /** Has the weights' names of a bare {@code Sequential}, and takes the features' inputs. */
  static final class Network extends Module {
    private final List<String> inputs;

    /** No child, since its name would start those of the weights. */
    private final Sequential layers;

    /** How many values each layer makes of one row; none if that is not known. */
    final double[] widths;

    Network(List<String> inputs, List<Module> made) {
      this(inputs, made, new double[0]);
    }

    Network(List<String> inputs, List<Module> made, double[] widths) {
      this.widths = widths;
      this.inputs = inputs;
      layers = Sequential.of(made);
      for (int i = 0; i < made.size(); i++) {
        child(Integer.toString(i), made.get(i));
      }
    }

    @Override
    public Tensor forward(Tensor input) {
      return layers.forward(input);
    }

    @Override
    public Tensors forward(Tensors named) {
      if (inputs.size() == 1) {
        return super.forward(named);
      }
      return Tensors.of(
          OUTPUT,
          forward(Tensor.cat(inputs.stream().map(name -> named.get(name).flatten(1)).toList(), 1)));
    }

    @Override
    protected Value describe(Value input) {
      return applied(layers, input);
    }

    @Override
    protected Map<String, Value> describeNamed(Map<String, Value> named) {
      if (inputs.size() == 1) {
        return super.describeNamed(named);
      }
      return Map.of(
          OUTPUT,
          describe(
              Value.cat(
                  inputs.stream().map(name -> Value.named(named, name).flatten(1)).toList(), 1)));
    }
  }

  private final Setting setting;
  private final List<Layer> layers;
  private final Map<Features, List<long[]>> probed = new HashMap<>();

  LayerList(Setting setting) {
    this.setting = setting;
    layers = setting.require().list().stream().map(LayerList::read).toList();
    if (layers.isEmpty()) {
      throw setting.error("is empty");
    }
  }

  @Override
  public OptionalInt outputs(Features features) {
    return OptionalInt.of((int) shapes(features).get(layers.size())[1]);
  }

  @Override
  public Supplier<Module> factory(Features features, List<Label> labels) {
    new OutputCheck(setting::error).requireFit(outputs(features).orElseThrow(), labels, true);
    return factory(features);
  }

  Supplier<Module> ofVectors(int inputs, int outputs) {
    Features features = new Features(List.of(new TensorColumn("input", List.of((long) inputs), 1)));
    int own = outputs(features).orElseThrow();
    if (own != outputs) {
      throw setting.error("end in " + own + " outputs, but the fields have " + outputs + " values");
    }
    return factory(features);
  }

  private Supplier<Module> factory(Features features) {
    List<long[]> shapes = shapes(features);
    List<Supplier<Module>> makers = new ArrayList<>();
    for (Layer layer : layers) {
      long[] input = shapes.get(makers.size());
      makers.add(() -> layer.maker().make(input));
    }
    double[] widths =
        IntStream.range(0, layers.size())
            .filter(i -> !VIEWS.contains(layers.get(i).name()))
            .mapToDouble(i -> Memory.elements(ofRow(shapes.get(i + 1))))
            .toArray();
    return () ->
        new Network(features.inputs(), makers.stream().map(Supplier::get).toList(), widths);
  }

  private static Layer read(Setting item) {
    if (!item.isMap()) {
      String name = item.choice(Layers.names());
      return new Layer(name, item, item.checked(() -> Layers.read(name, item.option(name))));
    }
    if (item.keys().size() != 1) {
      throw item.error("must be one layer, such as {linear: 10}, but has the keys " + item.keys());
    }
    String name = item.keys().get(0);
    if (!Layers.names().contains(name)) {
      throw item.error(
          "cannot be " + Spelling.quote(name) + ". " + Spelling.hint(name, Layers.names()));
    }
    return new Layer(name, item, item.checked(() -> Layers.read(name, item.get(name))));
  }

  /** One tensor or picture keeps its shape; otherwise all inputs are flattened, side by side. */
  private static long[] inputShape(Features features) {
    if (features.columns().size() == 1
        && features.columns().get(0) instanceof ShapedColumn shaped) {
      return shaped.shapeOfRows(0);
    }
    return new long[] {0, features.columns().stream().mapToLong(Column::width).sum()};
  }

  /** The input shape of each layer, and then the output shape of the last. */
  private List<long[]> shapes(Features features) {
    return probed.computeIfAbsent(features, this::probe);
  }

  private List<long[]> probe(Features features) {
    for (Column column : features.columns()) {
      if (column.role().holdsIds) {
        throw setting.error(
            "cannot take the "
                + (column.role() == Column.Role.TEXT ? "text " : "category ")
                + Spelling.quote(column.name())
                + ". Use the model type mlp, or make that column numeric or ignore it under data.columns.");
      }
    }
    List<long[]> shapes = new ArrayList<>(List.<long[]>of(inputShape(features)));
    for (Layer layer : layers) {
      long[] input = shapes.get(shapes.size() - 1);
      try {
        shapes.add(outputShape(layer, input));
      } catch (LockstepException e) {
        String misfit = "does not fit its input of shape " + Arrays.toString(ofRow(input));
        throw layer.setting().error("(" + layer.name() + ") " + misfit + ": " + e.getMessage());
      }
    }
    long[] output = shapes.get(layers.size());
    if (output.length != 2) {
      boolean recurrent =
          layers.stream().map(Layer::name).anyMatch(Set.of("lstm", "gru")::contains);
      throw setting.error(
          "end in the shape "
              + Arrays.toString(ofRow(output))
              + ", not in one list of outputs. Put flatten before the first linear"
              + (recurrent ? ", or give the last recurrent layer output: last." : "."));
    }
    return shapes;
  }

  /** With no rows, and weights that nothing fills, even a huge layer touches no memory. */
  private static long[] outputShape(Layer layer, long[] input) {
    JsonNode sizes = layer.setting().resolved().path(layer.name());
    Supplier<String> cause =
        () -> new SizeSettings().add(layer.name(), sizes).largest() + ", so it";
    try (Scope scope = Scope.open();
        Module probe = layer.maker().make(input)) {
      for (Parameter parameter : probe.parameters().values()) {
        Memory.require(Float.BYTES * Memory.elements(parameter.shape()), cause);
        TensorBinding.bind(parameter, Tensor.empty(DType.FLOAT32, parameter.shape()));
      }
      probe.setTraining(false);
      long[] output = Autograd.withoutGradients(() -> probe.forward(Tensor.zeros(input))).shape();
      Memory.require(2 * Float.BYTES * Memory.elements(ofRow(output)), cause);
      return output;
    }
  }

  private static long[] ofRow(long[] shape) {
    return Arrays.copyOfRange(shape, 1, shape.length);
  }
}
