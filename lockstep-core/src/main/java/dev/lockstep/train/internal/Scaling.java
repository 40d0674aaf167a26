package dev.lockstep.train.internal;

import dev.lockstep.strategy.Compression;

/**
 * What a run does to spare its links and its memory, and what it could gain by that.
 *
 * @param stateBytes this rank's state of the optimizer and the average, that of sparse tables aside
 * @param powerSgdShare the share of the dense gradient's bytes that PowerSGD sends, or would
 */
public record Scaling(
    Compression compression, boolean isSharded, long stateBytes, double powerSgdShare) {}
