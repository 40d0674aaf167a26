package dev.lockstep.strategy.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Seeds;
import dev.lockstep.internal.Spelling;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.Storage;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ThreadRandom;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** One module per replica, all on the memory of the first. */
public final class ReplicaModels {
  private ReplicaModels() {}

  /** Calls the supplier for one replica. Every call starts from the same seed. */
  public static Module make(Supplier<? extends Module> supplier, long seed) {
    return ThreadRandom.withSeed(Seeds.derive(seed, Seeds.Use.WEIGHTS), supplier::get);
  }

  /** Makes {@code twin} read and write the parameters and buffers of {@code source}. */
  public static void share(Module source, Module twin) {
    Require.that(
        !source.equals(twin),
        "the model supplier returned the same module twice; each replica needs a new one");
    List<String> expected = outline(source);
    List<String> found = outline(twin);
    if (!expected.equals(found)) {
      throw new BadInputException(
          "the model supplier built a different model: it has "
              + Spelling.list(without(found, expected))
              + " in place of "
              + Spelling.list(without(expected, found)));
    }
    Map<String, Parameter> parameters = source.parameters();
    twin.parameters()
        .forEach(
            (name, parameter) -> {
              Parameter original = requireNonNull(parameters.get(name));
              Storage.bind(parameter.frozen(original.isFrozen()), original.tensor());
            });
    Map<String, Buffer> buffers = source.buffers();
    twin.buffers()
        .forEach(
            (name, buffer) -> Storage.bind(buffer, requireNonNull(buffers.get(name)).tensor()));
  }

  /** Gives a model memory of its own on a GPU, or on the host. */
  public static void copyTo(Module model, int place) {
    UnaryOperator<Tensor> copy =
        tensor ->
            Gpus.of(tensor) == place ? tensor.detach().copy() : Gpus.move(tensor.detach(), place);
    try (Scope scope = Scope.open()) {
      distinctParameters(model)
          .forEach(parameter -> Storage.bind(parameter, copy.apply(parameter.tensor())));
      model.buffers().values().stream()
          .distinct()
          .forEach(buffer -> Storage.bind(buffer, copy.apply(buffer.tensor())));
    }
  }

  /** Each parameter once, even if it is tied. */
  public static List<Parameter> distinctParameters(Module model) {
    return model.parameters().values().stream().distinct().toList();
  }

  public static boolean isSynchronised(Module model) {
    return model.modules().values().stream()
        .anyMatch(each -> each instanceof BatchNorm norm && norm.isSynchronised());
  }

  /** Each parameter's and buffer's shape and kind, to compare with those of another rank or run. */
  public static Map<String, String> facts(Module model) {
    Map<String, String> facts = new LinkedHashMap<>();
    Map<String, Parameter> parameters = model.parameters();
    shapes(model)
        .forEach(
            (name, shape) -> {
              Parameter parameter = parameters.get(name);
              if (parameter == null) {
                facts.put("buffer " + name, shape);
              } else {
                facts.put(
                    "parameter " + name,
                    shape.strip()
                        + (parameter.isSparse() ? " sparse" : "")
                        + (parameter.isFrozen() ? " frozen" : ""));
              }
            });
    model
        .modules()
        .forEach(
            (name, module) -> {
              // A user's class may be renamed without changing the model; our own layers may not.
              if (!name.isEmpty()
                  && module.getClass().getPackage().equals(Module.class.getPackage())) {
                facts.put(
                    "layer " + name,
                    (module instanceof BatchNorm norm && norm.isSynchronised()
                            ? "synchronised "
                            : "")
                        + module.getClass().getSimpleName());
              }
            });
    return facts;
  }

  private static List<String> outline(Module model) {
    return shapes(model).entrySet().stream().map(each -> each.getKey() + each.getValue()).toList();
  }

  /** For each parameter and buffer, what follows its name in a message. */
  private static Map<String, String> shapes(Module model) {
    Map<String, String> shapes = new LinkedHashMap<>();
    Map<Parameter, String> firstNames = new HashMap<>();
    model
        .parameters()
        .forEach(
            (name, parameter) -> {
              String first = firstNames.putIfAbsent(parameter, name);
              shapes.put(
                  name, first == null ? Arrays.toString(parameter.shape()) : " tied to " + first);
            });
    model
        .buffers()
        .forEach(
            (name, buffer) ->
                shapes.put(
                    name,
                    Arrays.toString(buffer.tensor().shape()) + " of " + buffer.tensor().dtype()));
    return shapes;
  }

  private static List<String> without(List<String> lines, List<String> others) {
    List<String> rest = lines.stream().filter(line -> !others.contains(line)).toList();
    return rest.isEmpty() ? List.of("nothing") : rest;
  }
}
