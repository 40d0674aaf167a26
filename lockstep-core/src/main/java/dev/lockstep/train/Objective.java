package dev.lockstep.train;

import dev.lockstep.BadInputException;
import dev.lockstep.data.Batch;
import dev.lockstep.internal.Require;
import dev.lockstep.metrics.Metric;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Output;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Autocast;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a model is trained towards and scored by.
 *
 * @param losses by the name that an output shares with its labels, or under {@link #ONLY}
 * @param metrics likewise
 */
record Objective(
    @Nullable TrainingStep step,
    Map<String, LossFunction> losses,
    Map<String, List<Metric>> metrics) {
  /** Stands for the one output and the one kind of labels, whatever their names. */
  static final String ONLY = "";

  /** A metric, the output that it scores, and the name of its value. */
  record Scored(String output, String name, Metric metric) {}

  List<Scored> scored() {
    List<Scored> all = new ArrayList<>();
    metrics.forEach(
        (output, list) ->
            list.forEach(
                metric ->
                    all.add(
                        new Scored(
                            output,
                            (output.isEmpty() ? "" : output + "_") + metric.name(),
                            metric))));
    return all;
  }

  Loss trainingLoss(Module model, Batch batch) {
    if (step != null) {
      return step.loss(model, batch);
    }
    Loss loss = lossOf(model.forward(batch.inputs(), batch.labels()), batch);
    Require.that(
        !loss.terms().isEmpty(),
        "there is no loss: call loss(...) or step(...) on the builder, or have the model return one");
    return loss;
  }

  /** The model's own loss, if any, plus those of the loss functions. */
  Loss lossOf(Output output, Batch batch) {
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

  static Tensor pick(Tensors tensors, String name) {
    if (name.isEmpty() && tensors.asMap().size() != 1) {
      throw new BadInputException(
          "a loss or metric without a name needs one output and one kind of labels, but got "
              + tensors.asMap().keySet());
    }
    return name.isEmpty() ? tensors.only() : tensors.get(name);
  }
}
