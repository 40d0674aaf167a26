/** Runs a saved model over a table. Imports any other part of the jobs but {@code training}. */
@NullMarked
package dev.lockstep.jobs.internal.prediction;

import org.jspecify.annotations.NullMarked;
