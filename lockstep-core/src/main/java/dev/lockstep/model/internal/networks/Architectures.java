package dev.lockstep.model.internal.networks;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Setting;
import dev.lockstep.nn.Module;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The registry of architectures, by the {@code type} of a job's {@code model}. */
public final class Architectures {
  /** The default until format 2. */
  public static final String PERCEPTRON = "mlp";

  private interface Reader {
    Architecture read(Setting model, Function<Setting, Path> files);
  }

  private static final Map<String, Reader> BY_TYPE = new LinkedHashMap<>();

  static {
    BY_TYPE.put(Ensemble.TYPE, (model, files) -> new Ensemble(model));
    tabular(PERCEPTRON, model -> sizes -> new DeepNetwork(sizes, false, false));
    tabular("wide_deep", model -> sizes -> new DeepNetwork(sizes, true, false));
    tabular("deepfm", model -> sizes -> new DeepNetwork(sizes, true, true));
    tabular("dcn", CrossNetwork::read);
    tabular("dlrm", Dlrm::read);
    BY_TYPE.put("mmoe", (model, files) -> TabularNetwork.read(model, MixtureOfExperts::read, true));
    BY_TYPE.put("sequential", (model, files) -> new LayerList(model.option("layers")));
    BY_TYPE.put(ScriptedArchitecture.TYPE, ScriptedArchitecture::new);
  }

  private Architectures() {}

  /** {@code files} finds the file that a setting names. */
  public static Architecture read(Setting model, Function<Setting, Path> files) {
    String type = model.type().choice(BY_TYPE.keySet(), impliedType(model));
    return requireNonNull(BY_TYPE.get(type)).read(model, files);
  }

  /** A width, a layer to freeze or a bare file of weights is a perceptron's. */
  private static String impliedType(Setting model) {
    if (model.option("layers").isPresent()) {
      return "sequential";
    }
    boolean shaped =
        Stream.of("hidden", "embedding_dim", "dropout", "freeze", "init")
            .anyMatch(key -> model.option(key).isPresent());
    return shaped && !model.option(Ensemble.MEMBERS).isPresent() ? PERCEPTRON : Ensemble.TYPE;
  }

  /**
   * A network from one vector to another: the section's {@code layers}, or else a perceptron with
   * its {@code hidden} widths.
   */
  public static Supplier<Module> ofVectors(Setting model, int inputs, int outputs) {
    if (model.get("layers").isPresent()) {
      return new LayerList(model.get("layers")).ofVectors(inputs, outputs);
    }
    List<Integer> hidden = model.get("hidden").counts(1, List.of(256, 256));
    return () -> TabularNetwork.perceptron(inputs, hidden, 0, outputs);
  }

  private static void tabular(
      String type, Function<Setting, Function<TabularNetwork.Sizes, Module>> own) {
    BY_TYPE.put(type, (model, files) -> TabularNetwork.read(model, own, false));
  }
}
