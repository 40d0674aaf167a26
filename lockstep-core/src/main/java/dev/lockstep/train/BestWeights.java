package dev.lockstep.train;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Early stopping at work: copies the weights at each new best, and puts them back at the end. */
final class BestWeights implements AutoCloseable {
  private final EarlyStopping rule;
  private final double sign;
  private Tensors copy = Tensors.none();
  private @Nullable Report best;
  private double bestScore = Double.NEGATIVE_INFINITY;
  private double scoreToBeat = Double.NEGATIVE_INFINITY;
  private int waited;

  BestWeights(EarlyStopping rule, boolean higherIsBetter) {
    this.rule = rule;
    sign = Objects.requireNonNullElse(rule.maximize, higherIsBetter) ? 1 : -1;
  }

  /** True when the patience has run out. */
  boolean observe(Report validation, Module model) {
    double score = score(validation);
    if (score > bestScore) {
      bestScore = score;
      best = validation;
      Tensors state = model.state();
      if (copy.asMap().isEmpty()) {
        copy = state.map(tensor -> tensor.copy().keep());
      } else {
        copy.asMap().forEach((name, tensor) -> tensor.copyFrom(state.get(name)));
      }
    }
    if (score > scoreToBeat) {
      scoreToBeat = score + rule.minDelta;
      waited = 0;
      return false;
    }
    return ++waited >= rule.patience;
  }

  /** Higher is better. */
  double score(Report validation) {
    return sign * validation.metric(rule.monitor);
  }

  /** The copy, once there is a best. */
  Optional<Tensors> weights() {
    return best == null ? Optional.empty() : Optional.of(copy);
  }

  ObjectNode toJson() {
    return Json.object()
        .put("score_to_beat", scoreToBeat)
        .put("waited", waited)
        .set("best", best == null ? null : best.toJson());
  }

  /** Makes room for the {@link #weights}, which the caller fills. */
  void resume(JsonNode json, Module model) {
    scoreToBeat = json.path("score_to_beat").asDouble();
    waited = json.path("waited").asInt();
    if (json.hasNonNull("best")) {
      best = Report.fromJson(json.path("best"));
      bestScore = score(best);
      copy = model.state().map(tensor -> tensor.copy().keep());
    }
  }

  /** Returns the validation whose weights the model now has, unless none had a defined value. */
  @Nullable Report restore(Module model) {
    if (best != null) {
      model.loadState(copy);
    }
    return best;
  }

  @Override
  public void close() {
    copy.asMap().values().forEach(Tensor::close);
  }
}
