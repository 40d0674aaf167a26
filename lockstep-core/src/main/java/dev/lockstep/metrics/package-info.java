/**
 * Metrics as states that workers fill apart and then merge, so that a result covers every row once.
 * Imports {@code nn} and {@code tensor}.
 */
@NullMarked
package dev.lockstep.metrics;

import org.jspecify.annotations.NullMarked;
