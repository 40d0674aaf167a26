/**
 * Takes a job from its settings to a saved model. Imports any other part of the jobs but {@code
 * prediction}.
 */
@NullMarked
package dev.lockstep.jobs.internal.training;

import org.jspecify.annotations.NullMarked;
