package dev.lockstep.nn;

import dev.lockstep.graph.internal.Recur;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.Autocast;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What {@link LSTM} and {@link GRU} share. They run over {@code [rows, length, width]}, as
 * PyTorch's do with {@code batch_first=True}. A state is {@code [layers * directions, rows,
 * hidden]}.
 */
public abstract class Recurrent extends Module {
  private final Recur.Cell cell;
  private final long inputs;
  private final long hidden;
  private final int directions;
  private final boolean lastState;
  private final Dropout dropout;

  /** By layer and direction: the weights of the input and of the state, then any biases. */
  private final List<List<List<Parameter>>> layers = new ArrayList<>();

  Recurrent(Recur.Cell cell, Builder<?> settings) {
    Require.that(
        settings.dropout == 0 || settings.layers > 1,
        "dropout acts between layers, so it needs 2 layers or more");
    this.cell = cell;
    inputs = settings.inputs;
    hidden = settings.hidden;
    directions = settings.bidirectional ? 2 : 1;
    lastState = settings.lastState;
    dropout = child("dropout", new Dropout(settings.dropout));
    for (int layer = 0; layer < settings.layers; layer++) {
      long width = layer == 0 ? inputs : directions * hidden;
      layers.add(
          Stream.of("_l" + layer, "_l" + layer + "_reverse")
              .limit(directions)
              .map(suffix -> register(suffix, width, settings.bias))
              .toList());
    }
  }

  private List<Parameter> register(String suffix, long width, boolean bias) {
    double bound = 1 / Math.sqrt((double) hidden);
    long gates = cell.gates() * hidden;
    List<Parameter> own = new ArrayList<>();
    own.add(parameter("weight_ih" + suffix, Parameter.uniform(bound, gates, width)));
    own.add(parameter("weight_hh" + suffix, Parameter.uniform(bound, gates, hidden)));
    if (bias) {
      own.add(parameter("bias_ih" + suffix, Parameter.uniform(bound, gates)));
      own.add(parameter("bias_hh" + suffix, Parameter.uniform(bound, gates)));
    }
    return own;
  }

  /** From a state of zeros: {@code [rows, length, directions * hidden]}, or the last state. */
  @Override
  public final Tensor forward(Tensor input) {
    return forward(input, null);
  }

  /**
   * As {@link #forward(Tensor)}, for rows that are padded at their ends.
   *
   * @param lengths {@code [rows]}: how many steps each row has. Its outputs after them are zero.
   */
  public final Tensor forward(Tensor input, @Nullable Tensor lengths) {
    List<Tensor> results = run(input, lengths, new Tensor[cell.states()]);
    if (!lastState) {
      return results.get(0);
    }
    Tensor top = results.get(1).narrow(0, (layers.size() - 1L) * directions, directions);
    return top.transpose(0, 1).flatten(1);
  }

  /** The top layer's outputs, and then each final state. A null state is zeros. */
  final List<Tensor> run(Tensor input, @Nullable Tensor lengths, @Nullable Tensor[] initial) {
    Require.that(
        input.dim() == 3
            && input.size(1) > 0
            && input.size(2) == inputs
            && input.dtype().isFloatingPoint(),
        "the %s takes floats [rows, length, %d] with a length of 1 or more, not %s %s"
            .formatted(cell, inputs, input.dtype(), Arrays.toString(input.shape())));
    SequenceLayout layout = SequenceLayout.of(input.size(0), input.size(1), lengths);
    List<Tensor> states =
        Arrays.stream(initial).map(state -> layout.sorted(start(state, input.size(0)))).toList();
    // Autocast would hand oneDNN a type that not every CPU has, and rounding adds up over steps.
    return Autocast.suspended(() -> throughLayers(layout, layout.pack(placed(input)), states));
  }

  private Tensor start(@Nullable Tensor state, long rows) {
    long[] shape = {(long) layers.size() * directions, rows, hidden};
    if (state == null) {
      return DeviceTensors.full(place(), 0, shape);
    }
    Require.that(
        Arrays.equals(state.shape(), shape),
        "the %s's state is [layers * directions, rows, hidden], here %s, not %s"
            .formatted(cell, Arrays.toString(shape), Arrays.toString(state.shape())));
    return placed(state);
  }

  private Tensor placed(Tensor tensor) {
    return DeviceTensors.send(tensor, place()).to(DType.FLOAT32);
  }

  private int place() {
    return Gpus.of(layers.get(0).get(0).get(0).tensor());
  }

  /** A layer at a time, since libtorch's dropout between them draws from the global generator. */
  private List<Tensor> throughLayers(SequenceLayout layout, Tensor input, List<Tensor> states) {
    Tensor steps = input;
    List<List<Tensor>> byLayer = new ArrayList<>();
    for (int layer = 0; layer < layers.size(); layer++) {
      long first = (long) layer * directions;
      List<Tensor> own =
          states.stream().map(state -> state.narrow(0, first, directions).contiguous()).toList();
      byLayer.add(call(layout, layer == 0 ? steps : dropout.forward(steps), own, weights(layer)));
      steps = byLayer.get(layer).get(0);
    }
    Stream<Tensor> ends =
        IntStream.rangeClosed(1, states.size())
            .mapToObj(i -> Tensor.cat(byLayer.stream().map(each -> each.get(i)).toList(), 0))
            .map(layout::unsorted);
    return Stream.concat(Stream.of(layout.unpack(steps)), ends).toList();
  }

  private List<Tensor> call(
      SequenceLayout layout, Tensor steps, List<Tensor> states, List<Tensor> weights) {
    // The flag asks cuDNN to keep what backward needs, which evaluation mode may want too.
    boolean train =
        Stream.of(List.of(steps), states, weights)
            .flatMap(List::stream)
            .anyMatch(Tensor::requiresGrad);
    String name = cell == Recur.Cell.LSTM ? "lstm" : "gru";
    Object state = cell == Recur.Cell.LSTM ? states : states.get(0);
    boolean both = directions == 2;
    Tensor sizes = layout.batchSizes();
    return sizes == null
        ? Tensor.call(name + ".input", steps, state, weights, true, 1, 0.0, train, both, false)
        : Tensor.call(name + ".data", steps, sizes, state, weights, true, 1, 0.0, train, both);
  }

  /** Four for each direction: oneDNN and cuDNN always add biases. */
  private List<Tensor> weights(int layer) {
    List<Tensor> weights = new ArrayList<>();
    for (List<Parameter> direction : layers.get(layer)) {
      direction.forEach(parameter -> weights.add(parameter.tensor()));
      while (weights.size() % 4 != 0) {
        weights.add(DeviceTensors.full(place(), 0, cell.gates() * hidden));
      }
    }
    return place() == Gpus.HOST ? weights : inOneBlock(weights);
  }

  /**
   * Views of a copy in cuDNN's order: all matrices, then all biases. libtorch would make that copy
   * itself, but warn at each call.
   */
  private static List<Tensor> inOneBlock(List<Tensor> weights) {
    List<Integer> order =
        weights.size() == 4 ? List.of(0, 1, 2, 3) : List.of(0, 1, 4, 5, 2, 3, 6, 7);
    Tensor block = Tensor.cat(order.stream().map(i -> weights.get(i).reshape(-1)).toList(), 0);
    List<Tensor> views = new ArrayList<>(weights);
    long start = 0;
    for (int i : order) {
      Tensor weight = weights.get(i);
      views.set(i, block.narrow(0, start, weight.numel()).reshape(weight.shape()));
      start += weight.numel();
    }
    return views;
  }

  /** The subclasses override {@code describe}, which here would be a part of the API. */
  final Value describeLayers(Value input) {
    Value steps = input;
    for (int layer = 0; layer < layers.size(); layer++) {
      Recur recur = new Recur(cell, lastState && layer == layers.size() - 1);
      steps = recur.of(layer == 0 ? steps : applied(dropout, steps), layers.get(layer));
    }
    return steps;
  }

  /** Starts from PyTorch's defaults: one layer, one direction, biases, no dropout. */
  public static final class Builder<M extends Recurrent> {
    private final long inputs;
    private final long hidden;
    private final Function<Builder<M>, M> make;
    private int layers = 1;
    private boolean bidirectional;
    private boolean bias = true;
    private double dropout;
    private boolean lastState;

    Builder(long inputs, long hidden, Function<Builder<M>, M> make) {
      this.inputs = Require.atLeast("inputs", inputs, 1);
      this.hidden = Require.atLeast("hidden", hidden, 1);
      this.make = make;
    }

    public Builder<M> layers(int layers) {
      this.layers = Require.positive("layers", layers);
      return this;
    }

    public Builder<M> bidirectional(boolean bidirectional) {
      this.bidirectional = bidirectional;
      return this;
    }

    public Builder<M> bias(boolean bias) {
      this.bias = bias;
      return this;
    }

    /** Of the outputs of each layer but the top one. */
    public Builder<M> dropout(double dropout) {
      this.dropout = Require.fraction("dropout", dropout);
      return this;
    }

    /**
     * Makes the module's output the top layer's final state, {@code [rows, directions * hidden]},
     * as a classifier wants. Each direction has then read the whole row.
     */
    public Builder<M> lastState(boolean lastState) {
      this.lastState = lastState;
      return this;
    }

    public M build() {
      return make.apply(this);
    }
  }
}
