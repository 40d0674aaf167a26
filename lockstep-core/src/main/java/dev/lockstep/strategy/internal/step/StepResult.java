package dev.lockstep.strategy.internal.step;

import dev.lockstep.metrics.internal.LossTotals;
import java.util.List;
import java.util.function.DoubleSupplier;

/**
 * The same on every worker that shares the batch. Reading the loss or the norm of a step on a GPU
 * waits for that.
 *
 * @param gradientNorm before clipping
 * @param votes if they {@link Votes#halt}, nothing was updated
 * @param busyNanos how long each rank worked, not waited, for the step before; empty for one rank
 */
public record StepResult(
    LossTotals loss,
    long rows,
    DoubleSupplier gradientNorm,
    double rate,
    int votes,
    List<Long> busyNanos) {}
