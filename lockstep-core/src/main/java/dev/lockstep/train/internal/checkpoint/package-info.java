/**
 * When checkpoints are due, and how they are written and read. It knows a run only as its {@code
 * Checkpointed} parts.
 */
@NullMarked
package dev.lockstep.train.internal.checkpoint;

import org.jspecify.annotations.NullMarked;
