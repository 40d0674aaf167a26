package dev.lockstep.jobs.internal.scoring;

import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.nn.LossFunction;
import java.util.List;

/**
 * How one of a model's labels is scored.
 *
 * @param output the name by which a trainer knows its output and labels; empty for the only one
 */
public record Head(Label label, String output, LossFunction loss, List<Metric> metrics) {}
