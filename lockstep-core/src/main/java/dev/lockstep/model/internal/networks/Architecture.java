package dev.lockstep.model.internal.networks;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.ReLU;
import dev.lockstep.nn.Sequential;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** A job's {@code model} section, checked but not yet fitted to any columns. */
public interface Architecture {

  int MOST_CROSS_LAYERS = 1000;

  /** How many outputs the section itself fixes for these columns; empty if it follows the label. */
  default OptionalInt outputs(Features features) {
    return OptionalInt.empty();
  }

  /** Builds the module, as often as it is called. It takes the inputs that the features name. */
  Supplier<Module> factory(Features features, List<Label> labels);

  default ModelSpec fit(Features features, List<Label> labels) {
    return new ModelSpec(
        this,
        features,
        labels,
        outputs(features).orElse(Target.outputs(labels)),
        Heads.over(factory(features, labels), labels));
  }

  /** Writes the script of a module from {@link #factory}, if it has one. */
  default void saveCode(Module module, Path file) {}

  /** {@code files} finds the file that a setting names. */
  static Architecture read(Setting model, Function<Setting, Path> files) {
    String type =
        model
            .type()
            .choice(
                List.of(
                    "mlp",
                    "wide_deep",
                    "deepfm",
                    "dcn",
                    "dlrm",
                    "sequential",
                    ScriptedArchitecture.TYPE),
                model.option("layers").isPresent() ? "sequential" : "mlp");
    return switch (type) {
      case "sequential" -> new LayerList(model.option("layers"));
      case ScriptedArchitecture.TYPE ->
          new ScriptedArchitecture(model.option("path"), files.apply(model.option("path")));
      default -> tabular(type, model);
    };
  }

  /**
   * A network from one vector to another: the section's {@code layers}, or else a perceptron with
   * its {@code hidden} widths.
   */
  static Supplier<Module> ofVectors(Setting model, int inputs, int outputs) {
    if (model.get("layers").isPresent()) {
      return new LayerList(model.get("layers")).ofVectors(inputs, outputs);
    }
    List<Integer> hidden = model.get("hidden").counts(1, List.of(256, 256));
    return () -> {
      List<Module> layers = new ArrayList<>();
      long width = inputs;
      for (int next : hidden) {
        layers.addAll(List.of(new Linear(width, next), new ReLU()));
        width = next;
      }
      layers.add(new Linear(width, outputs));
      return Sequential.of(layers);
    };
  }

  /** Fails unless a model with this many outputs can predict the labels. */
  static void requireFit(Setting setting, int outputs, List<Label> labels) {
    misfit(outputs, labels, true)
        .ifPresent(
            problem -> {
              throw setting.error(problem);
            });
  }

  /**
   * {@code whole} is whether these are all the model's labels: one alone may be binary with two
   * logits.
   */
  static Optional<String> misfit(int outputs, List<Label> labels, boolean whole) {
    if (outputs == Target.outputs(labels)
        || (whole && labels.size() == 1 && labels.get(0).task() == Task.BINARY && outputs == 2)) {
      return Optional.empty();
    }
    return Optional.of(
        "has "
            + Spelling.count(outputs, "output")
            + ", but "
            + labels.stream()
                .map(
                    label ->
                        Spelling.quote(label.name())
                            + " needs "
                            + label.outputs()
                            + " ("
                            + label.summary()
                            + ")")
                .collect(Collectors.joining(", and ")));
  }

  private static Architecture tabular(String type, Setting model) {
    int embedding = model.option("embedding_dim").count(1, 16);
    List<Integer> hidden = model.option("hidden").counts(1, List.of(256, 128));
    Setting dropout = model.option("dropout");
    double dropped = dropout.checked(() -> Require.belowOne("it", dropout.number(0)));
    Function<TabularNetwork.Sizes, Module> network =
        switch (type) {
          case "dcn" -> {
            int layers = model.option("cross_layers").atMost(MOST_CROSS_LAYERS).count(1, 2);
            yield sizes -> new CrossNetwork(sizes, layers);
          }
          case "dlrm" -> {
            List<Integer> bottom = model.option("bottom").counts(1, List.of(64));
            yield sizes -> new Dlrm(sizes, bottom);
          }
          default -> sizes -> new DeepNetwork(sizes, !type.equals("mlp"), type.equals("deepfm"));
        };
    return (features, labels) ->
        () ->
            network.apply(
                new TabularNetwork.Sizes(
                    features, embedding, hidden, dropped, Target.outputs(labels)));
  }
}
