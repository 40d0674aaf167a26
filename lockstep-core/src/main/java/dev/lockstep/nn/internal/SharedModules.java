package dev.lockstep.nn.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Modules that one supplier built, on the same memory. */
public final class SharedModules {
  private SharedModules() {}

  /** Makes {@code twin} read and write the parameters and buffers of {@code source}. */
  public static void share(ModuleState source, ModuleState twin) {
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
    var parameters = source.parameters();
    for (var named : twin.parameters().entrySet()) {
      ParameterState original = requireNonNull(parameters.get(named.getKey()));
      named.getValue().setFrozen(original.isFrozen());
      named.getValue().bind(original.tensor());
    }
    var buffers = source.buffers();
    for (var named : twin.buffers().entrySet()) {
      TensorBinding.bind(named.getValue(), requireNonNull(buffers.get(named.getKey())).tensor());
    }
  }

  private static List<String> outline(ModuleState model) {
    return shapes(model).entrySet().stream().map(each -> each.getKey() + each.getValue()).toList();
  }

  /** For each parameter and buffer, what follows its name in a message. */
  public static Map<String, String> shapes(ModuleState model) {
    Map<String, String> shapes = new LinkedHashMap<>();
    Map<ParameterState, String> firstNames = new HashMap<>();
    for (var named : model.parameters().entrySet()) {
      String first = firstNames.putIfAbsent(named.getValue(), named.getKey());
      String shape = Arrays.toString(named.getValue().shape);
      shapes.put(named.getKey(), first == null ? shape : " tied to " + first);
    }
    for (var named : model.buffers().entrySet()) {
      Tensor value = named.getValue().tensor();
      shapes.put(named.getKey(), Arrays.toString(value.shape()) + " of " + value.dtype());
    }
    return shapes;
  }

  private static List<String> without(List<String> lines, List<String> others) {
    List<String> rest = lines.stream().filter(line -> !others.contains(line)).toList();
    return rest.isEmpty() ? List.of("nothing") : rest;
  }
}
