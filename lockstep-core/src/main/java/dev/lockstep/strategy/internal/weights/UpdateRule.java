package dev.lockstep.strategy.internal.weights;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.NamePattern;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.ParameterGroup;
import dev.lockstep.optim.internal.BuiltInOptimizer;
import dev.lockstep.optim.internal.WeightUpdate;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * How a gradient changes each parameter of a model: by the optimizer, with the settings of the
 * parameter's groups, and then in the average of the weights.
 *
 * @param byParameter for each distinct parameter
 */
public record UpdateRule(Optimizer optimizer, List<Overrides> byParameter, WeightAverage average) {
  /**
   * What a parameter takes from its groups.
   *
   * @param rateFactor its rate over the optimizer's
   */
  public record Overrides(double rateFactor, @Nullable Double weightDecay) {}

  public static UpdateRule of(
      Module model, Optimizer optimizer, List<ParameterGroup> groups, WeightAverage average) {
    Map<Parameter, Overrides> all = new LinkedHashMap<>();
    model.parameters().values().forEach(each -> all.put(each, new Overrides(1, null)));
    for (ParameterGroup group : groups) {
      Require.that(
          group.learningRate().isEmpty() || optimizer.learningRate() > 0,
          "a group's rate is scheduled in proportion to the optimizer's, which must not be 0. Freeze the parameters that are to stay.");
      Require.that(
          group.weightDecay().isEmpty() || optimizer instanceof BuiltInOptimizer,
          "a group can have a weight decay only with a built-in optimizer");
      Set<Parameter> members = new HashSet<>();
      group.patterns().forEach(pattern -> members.addAll(matching(model, pattern)));
      group.exceptions().forEach(pattern -> matching(model, pattern).forEach(members::remove));
      members.forEach(each -> all.put(each, with(requireNonNull(all.get(each)), group, optimizer)));
    }
    return new UpdateRule(optimizer, List.copyOf(all.values()), average);
  }

  /**
   * The state of the optimizer and the average, for flat weights or a table. The caller frees it.
   */
  Tensors newState(int place, long... shape) {
    Map<String, Tensor> state = new TreeMap<>(average.newState(place, shape));
    optimizer
        .initialState()
        .forEach((name, value) -> state.put(name, DeviceTensors.full(place, value, shape)));
    return Tensors.of(state).map(Tensor::keep);
  }

  void apply(int parameter, WeightUpdate whole) {
    Overrides own = byParameter.get(parameter);
    average.beforeUpdate(whole);
    WeightUpdate update = whole.with(average.withoutOwn(whole.state()), own.rateFactor());
    if (optimizer instanceof BuiltInOptimizer builtIn) {
      BuiltInOptimizer.apply(builtIn, update, own.weightDecay());
    } else {
      long step = update.applied();
      Runnable undoIfSkipped = update.guard();
      optimizer.update(update.weights(), update.gradient(), update.state(), step, update.rate());
      undoIfSkipped.run();
    }
    average.afterUpdate(whole);
  }

  private static Overrides with(Overrides before, ParameterGroup group, Optimizer optimizer) {
    OptionalDouble rate = group.learningRate();
    OptionalDouble decay = group.weightDecay();
    return new Overrides(
        rate.isPresent() ? rate.getAsDouble() / optimizer.learningRate() : before.rateFactor(),
        decay.isPresent() ? Double.valueOf(decay.getAsDouble()) : before.weightDecay());
  }

  private static List<Parameter> matching(Module model, String text) {
    NamePattern pattern = NamePattern.of(text);
    Map<String, Parameter> found = model.parameters();
    Set<String> names = Set.copyOf(found.keySet());
    found.keySet().removeIf(name -> !pattern.matches(name));
    Require.that(
        !found.isEmpty(),
        "the parameter group "
            + Spelling.quote(text)
            + " matches no parameter. "
            + Spelling.hint(text, new TreeSet<>(names)));
    return List.copyOf(found.values());
  }
}
