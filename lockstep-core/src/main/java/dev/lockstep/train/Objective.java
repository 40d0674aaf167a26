package dev.lockstep.train;

import dev.lockstep.BadInputException;
import dev.lockstep.data.Batch;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.metrics.Metric;
import dev.lockstep.metrics.internal.OutputMetric;
import dev.lockstep.metrics.internal.Scores;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Output;
import dev.lockstep.nn.internal.DescribedLoss;
import dev.lockstep.nn.internal.ModuleState;
import dev.lockstep.nn.internal.Planner;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.Autocast;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a model is trained towards and scored by.
 *
 * @param losses by the name that an output shares with its labels, or under {@link #ONLY}
 * @param metrics likewise
 * @param unfinished the columns that finish each training batch first, if any
 */
record Objective(
    @Nullable TrainingStep step,
    Map<String, LossFunction> losses,
    Map<String, List<Metric>> metrics,
    @Nullable Features unfinished)
    implements Planner.Terms {
  /** Stands for the one output and the one kind of labels, whatever their names. */
  static final String ONLY = "";

  Objective(
      @Nullable TrainingStep step,
      Map<String, LossFunction> losses,
      Map<String, List<Metric>> metrics) {
    this(step, losses, metrics, null);
  }

  Objective finishing(@Nullable Features features) {
    return new Objective(step, losses, metrics, features);
  }

  List<OutputMetric> scored() {
    List<OutputMetric> all = new ArrayList<>();
    metrics.forEach(
        (output, list) -> list.forEach(each -> all.add(new OutputMetric(output, each))));
    return all;
  }

  /** Adds the model's loss and metrics on one batch. */
  void score(Module model, Planner planner, Batch batch, Scores into) {
    Loss loss = step != null ? step.loss(model, batch) : null;
    Tensors outputs;
    if (loss == null || metrics.values().stream().anyMatch(list -> !list.isEmpty())) {
      Output output =
          planner
              .infer(batch.inputs())
              .map(Output::of)
              .orElseGet(() -> model.forward(batch.inputs(), batch.labels()));
      loss = loss != null ? loss : lossOf(output, batch);
      outputs = output.tensors();
    } else {
      outputs = Tensors.none();
    }
    into.add(
        batch.rows(),
        loss,
        name -> DeviceTensors.toHost(pick(outputs, name)),
        name -> pick(batch.labels(), name));
  }

  Loss trainingLoss(Module model, Batch given) {
    Batch batch = unfinished == null ? given : unfinished.finish(given);
    if (step != null) {
      return step.loss(model, batch);
    }
    Loss loss = lossOf(model.forward(batch.inputs(), batch.labels()), batch);
    Require.that(
        !loss.terms().isEmpty(),
        "there is no loss: call loss(...) or step(...) on the builder, or have the model return one");
    return loss;
  }

  @Override
  public Map<String, Value> describe(
      ModuleState model, Map<String, Value> inputs, Map<String, Value> labels) {
    Map<String, Value> outputs =
        ModuleState.applied(model, unfinished == null ? inputs : unfinished.finish(inputs));
    Map<String, Value> terms = new LinkedHashMap<>();
    losses.forEach(
        (name, loss) ->
            terms.put(
                name.isEmpty() ? "loss" : name,
                DescribedLoss.describe(loss, only(outputs, name), only(labels, name), null)));
    return terms;
  }

  /** Null if a step of the user's computes the loss. */
  Planner.@Nullable Terms terms() {
    return step == null ? this : null;
  }

  private static Value only(Map<String, Value> values, String name) {
    return name.isEmpty() && values.size() == 1
        ? values.values().iterator().next()
        : Value.named(values, name);
  }

  /** The model's own loss, if any, plus those of the loss functions. */
  private Loss lossOf(Output output, Batch batch) {
    Optional<Loss> own = output.loss();
    Loss total = own.orElse(Loss.none());
    for (Map.Entry<String, LossFunction> each : losses.entrySet()) {
      String name = each.getKey();
      Loss loss =
          each.getValue()
              .apply(Autocast.widened(pick(output.tensors(), name)), pick(batch.labels(), name));
      total =
          total.plus(
              name.isEmpty() && own.isEmpty()
                  ? loss
                  : loss.named(name.isEmpty() ? Module.OUTPUT : name));
    }
    return total;
  }

  private static Tensor pick(Tensors tensors, String name) {
    if (name.isEmpty() && tensors.asMap().size() != 1) {
      throw new BadInputException(
          "a loss or metric without a name needs one output and one kind of labels, but got "
              + tensors.asMap().keySet());
    }
    return name.isEmpty() ? tensors.only() : tensors.get(name);
  }
}
