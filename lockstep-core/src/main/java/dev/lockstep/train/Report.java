package dev.lockstep.train;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Spelling;
import dev.lockstep.train.internal.Evaluated;
import java.io.Serializable;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * What happened in a stretch of training or evaluation: a step, a logging period, a validation or
 * an epoch. The numbers cover all workers.
 */
public final class Report implements Serializable {
  private static final long serialVersionUID = 1;

  private record Saved(
      int epoch, long step, long steps, long rows, double seconds, Map<String, Double> metrics) {}

  private final int epoch;
  private final long step;
  private final long steps;
  private final long rows;
  private final double seconds;
  private final Map<String, Double> metrics;

  Report(int epoch, long step, long steps, long rows, double seconds, Map<String, Double> metrics) {
    this.epoch = epoch;
    this.step = step;
    this.steps = steps;
    this.rows = rows;
    this.seconds = seconds;
    this.metrics = Collections.unmodifiableMap(metrics);
  }

  /**
   * For an evaluation that began at {@code start}, by {@link System#nanoTime}, and has just ended.
   */
  static Report of(int epoch, long step, Evaluated scores, Map<String, Double> values, long start) {
    double seconds = (System.nanoTime() - start) / 1e9;
    return new Report(epoch, step, scores.batches(), scores.rows(), seconds, values);
  }

  static Report fromJson(JsonNode json) {
    Saved saved = Json.MAPPER.convertValue(json, Saved.class);
    return new Report(
        saved.epoch, saved.step, saved.steps, saved.rows, saved.seconds, saved.metrics);
  }

  JsonNode toJson() {
    return Json.MAPPER.valueToTree(new Saved(epoch, step, steps, rows, seconds, metrics));
  }

  /** The epoch, from 1; 0 outside a trainer's loop. */
  public int epoch() {
    return epoch;
  }

  /** How many steps the run had taken when the stretch ended. */
  public long step() {
    return step;
  }

  /** How many steps the stretch had; for an evaluation, how many batches. */
  public long steps() {
    return steps;
  }

  public long rows() {
    return rows;
  }

  /** Wall time. For a stretch of training, the validations in it are left out. */
  public double seconds() {
    return seconds;
  }

  /** Such as {@code loss}, {@code val_loss} and {@code val_accuracy}. */
  public Map<String, Double> metrics() {
    return metrics;
  }

  /** One of the {@link #metrics}; an error that lists them if it is not there. */
  public double metric(String name) {
    Double value = metrics.get(name);
    if (value == null) {
      throw new BadInputException(
          "there is no value "
              + Spelling.quote(name)
              + ". "
              + Spelling.hint(name, metrics.keySet()));
    }
    return value;
  }

  @Override
  public String toString() {
    return metrics.entrySet().stream()
        .map(value -> String.format(Locale.ROOT, "%s %.4g", value.getKey(), value.getValue()))
        .collect(Collectors.joining(", "));
  }
}
