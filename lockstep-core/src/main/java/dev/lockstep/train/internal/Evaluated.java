package dev.lockstep.train.internal;

import java.util.LinkedHashMap;
import java.util.Map;

/** The loss and metrics of a model on some data. */
public record Evaluated(long batches, long rows, Map<String, Double> values) {
  public static final String VALIDATED = "val_";

  /** The values under the names that a validation has. */
  public Map<String, Double> validated() {
    Map<String, Double> named = new LinkedHashMap<>();
    values.forEach((name, value) -> named.put(VALIDATED + name, value));
    return named;
  }
}
