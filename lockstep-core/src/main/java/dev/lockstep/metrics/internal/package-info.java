/** Adds up losses and metrics over batches and workers. Imports {@code metrics} and below. */
@NullMarked
package dev.lockstep.metrics.internal;

import org.jspecify.annotations.NullMarked;
