/** Runs a saved model over a table. */
@NullMarked
package dev.lockstep.jobs.internal.prediction;

import org.jspecify.annotations.NullMarked;
