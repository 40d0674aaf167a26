package dev.lockstep.train;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.strategy.internal.step.StepResult;
import java.util.Map;
import java.util.function.Supplier;

/** Adds up consecutive steps, for an epoch or a logging period. */
final class RunningTotals {
  private final LossTotals loss = new LossTotals();
  private long steps;
  private long rows;
  private double seconds;

  static Report ofStep(int epoch, long step, StepResult result, double seconds) {
    Supplier<Map<String, Double>> values =
        () -> {
          Map<String, Double> named = result.loss().named();
          named.putIfAbsent("loss", 0.0);
          named.put("gradient_norm", result.gradientNorm().getAsDouble());
          named.put("learning_rate", result.rate());
          return named;
        };
    Map<String, Double> metrics = result.loss().isAwaited() ? new LateValues(values) : values.get();
    return new Report(epoch, step, 1, result.rows(), seconds, metrics);
  }

  static RunningTotals fromJson(JsonNode json) {
    RunningTotals totals = new RunningTotals();
    totals.loss.add(LossTotals.fromJson(json.path("loss")));
    totals.steps = json.path("steps").asLong();
    totals.rows = json.path("rows").asLong();
    totals.seconds = json.path("seconds").asDouble();
    return totals;
  }

  ObjectNode toJson() {
    return Json.object()
        .put("steps", steps)
        .put("rows", rows)
        .put("seconds", seconds)
        .set("loss", loss.toJson());
  }

  void add(StepResult result, double stepSeconds) {
    loss.add(result.loss());
    steps++;
    rows += result.rows();
    seconds += stepSeconds;
  }

  long steps() {
    return steps;
  }

  Report report(int epoch, long step, Map<String, Double> more) {
    Map<String, Double> values = loss.named();
    values.putIfAbsent("loss", 0.0);
    values.putAll(more);
    return new Report(epoch, step, steps, rows, seconds, values);
  }
}
