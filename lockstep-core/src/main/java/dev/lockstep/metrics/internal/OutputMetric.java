package dev.lockstep.metrics.internal;

import dev.lockstep.metrics.Metric;

/**
 * A metric of one of a model's outputs.
 *
 * @param output the name that the output shares with its labels; empty for the only one
 */
public record OutputMetric(String output, Metric metric) {
  /** The name of its value. */
  public String name() {
    return (output.isEmpty() ? "" : output + "_") + metric.name();
  }
}
