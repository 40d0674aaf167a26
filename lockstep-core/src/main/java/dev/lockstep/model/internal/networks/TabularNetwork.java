package dev.lockstep.model.internal.networks;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.encoders.ColumnEncoder;
import dev.lockstep.nn.Dropout;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.ReLU;
import dev.lockstep.nn.Sequential;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A model of embedded categories and dense features. Any column may be of either kind, or absent.
 */
abstract class TabularNetwork extends Module {
  /** A job's settings, and its columns and labels. */
  record Sizes(
      Features features, int embedding, List<Integer> hidden, double dropout, List<Label> labels) {
    int outputs() {
      return Target.outputs(labels);
    }
  }

  private static final int LEAST_PATIENT_STEPS = 100;
  private static final int MOST_PATIENCE = 30;
  private static final String SEARCH_SPACE =
      """
      {"model.hidden": [[64], [128, 64], [256, 128], [256, 256, 128], [512, 256]],
       "model.dropout": {"low": 0, "high": 0.5, "step": 0.05},
       "train.batch_size": [64, 128, 256, 512]}
      """;

  final Sizes sizes;
  final Fields table;
  final long denseWidth;
  private final DenseInputs dense;

  TabularNetwork(Sizes sizes) {
    this.sizes = sizes;
    table = child("table", new Fields(sizes.features(), sizes.embedding()));
    dense = child(ColumnEncoder.PARENT, new DenseInputs(sizes.features()));
    denseWidth = dense.width;
  }

  /** Reads the settings that all such networks have, and then has {@code own} read the rest. */
  static Architecture read(
      Setting model, Function<Setting, Function<Sizes, Module>> own, boolean partialLabels) {
    int embedding = model.option("embedding_dim").count(1, 16);
    List<Integer> hidden = model.option("hidden").counts(1, List.of(256, 128));
    Setting dropout = model.option("dropout");
    double dropped = dropout.checked(() -> Require.belowOne("it", dropout.number(0)));
    Function<Sizes, Module> network = own.apply(model);
    return new Architecture() {
      @Override
      public Supplier<Module> factory(Features features, List<Label> labels) {
        return () -> network.apply(new Sizes(features, embedding, hidden, dropped, labels));
      }

      /** Where an epoch is a few steps, the first validations say little. */
      @Override
      public ObjectNode defaults(Workload work) {
        ObjectNode job = Json.object();
        long patience = LEAST_PATIENT_STEPS / work.stepsPerEpoch(Workload.USUAL_BATCH);
        if (work.automatic() && patience > Workload.USUAL_PATIENCE) {
          job.putObject("train")
              .putObject("early_stopping")
              .put("patience", Math.min(MOST_PATIENCE, patience));
        }
        return job;
      }

      @Override
      public boolean takesPartialLabels() {
        return partialLabels;
      }

      @Override
      public boolean runsEncoders() {
        return true;
      }

      @Override
      public ObjectNode searchSpace() {
        return (ObjectNode) Json.parse(SEARCH_SPACE);
      }
    };
  }

  @Override
  public final Tensors forward(Tensors inputs) {
    return Tensors.of(OUTPUT, logits(inputs, dense.parts(inputs), table.embed(inputs)));
  }

  /** {@code dense} and {@code fields} are parts to join along dimension 1; either may be empty. */
  abstract Tensor logits(Tensors inputs, List<Tensor> dense, List<Tensor> fields);

  @Override
  protected final Map<String, Value> describeNamed(Map<String, Value> inputs) {
    return Map.of(
        OUTPUT, describeLogits(inputs, dense.describeParts(inputs), table.describeFields(inputs)));
  }

  /** As {@link #logits}, as nodes. */
  abstract Value describeLogits(Map<String, Value> inputs, List<Value> dense, List<Value> fields);

  static Value describeFlat(List<Value> dense, List<Value> fields) {
    return Value.cat(
        Stream.concat(dense.stream(), fields.stream().map(part -> part.flatten(1))).toList(), 1);
  }

  final long flatWidth() {
    return denseWidth + (long) table.count() * sizes.embedding();
  }

  static Tensor flat(List<Tensor> dense, List<Tensor> fields) {
    return join(
        Stream.concat(dense.stream(), fields.stream().map(part -> part.flatten(1))).toList());
  }

  static Tensor join(List<Tensor> parts) {
    return parts.size() == 1 ? parts.get(0) : Tensor.cat(parts, 1);
  }

  /** A linear layer and a ReLU for each width. */
  static List<Module> stack(long inputs, List<Integer> widths, double dropout) {
    List<Module> layers = new ArrayList<>();
    for (int i = 0; i < widths.size(); i++) {
      layers.add(new Linear(i == 0 ? inputs : widths.get(i - 1), widths.get(i)));
      layers.add(new ReLU());
      if (dropout > 0) {
        layers.add(new Dropout(dropout));
      }
    }
    return layers;
  }

  static long widthAfter(long inputs, List<Integer> widths) {
    return widths.isEmpty() ? inputs : widths.get(widths.size() - 1);
  }

  /** The hidden layers, and then the outputs. */
  final Sequential perceptron(long inputs) {
    return perceptron(inputs, sizes.hidden(), sizes.dropout(), sizes.outputs());
  }

  static Sequential perceptron(long inputs, List<Integer> hidden, double dropout, int outputs) {
    List<Module> layers = stack(inputs, hidden, dropout);
    layers.add(new Linear(widthAfter(inputs, hidden), outputs));
    return Sequential.of(layers);
  }
}
