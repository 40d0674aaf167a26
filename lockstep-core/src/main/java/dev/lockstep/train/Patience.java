package dev.lockstep.train;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.train.internal.TrainerParts;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Early stopping's rule, applied to one validation after another. */
final class Patience {
  private final EarlyStopping rule;
  private final double sign;
  private @Nullable Report best;
  private double scoreToBeat = Double.NEGATIVE_INFINITY;
  private int waited;

  Patience(EarlyStopping rule, boolean higherIsBetter) {
    this.rule = rule;
    sign = Objects.requireNonNullElse(rule.maximize, higherIsBetter) ? 1 : -1;
  }

  TrainerParts.Standing observe(Report validation) {
    double score = score(validation);
    boolean isBest = score > (best == null ? Double.NEGATIVE_INFINITY : score(best));
    if (best == null && Double.isNaN(score)) {
      throw UndefinedMonitor.error("early stopping", rule.monitor);
    }
    best = isBest ? validation : best;
    if (score > scoreToBeat) {
      scoreToBeat = score + rule.minDelta;
      waited = 0;
    } else {
      waited++;
    }
    return new TrainerParts.Standing(isBest, waited >= rule.patience);
  }

  /** Higher is better. */
  double score(Report validation) {
    return sign * validation.metric(rule.monitor);
  }

  /** Null until a validation has had a defined value. */
  @Nullable Report best() {
    return best;
  }

  ObjectNode toJson() {
    return Json.object()
        .put("score_to_beat", scoreToBeat)
        .put("waited", waited)
        .set("best", best == null ? null : best.toJson());
  }

  void resume(JsonNode json) {
    scoreToBeat = json.path("score_to_beat").asDouble();
    waited = json.path("waited").asInt();
    best = json.hasNonNull("best") ? Report.fromJson(json.path("best")) : null;
  }
}
