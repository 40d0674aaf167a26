/** Takes a job from its settings to a saved model. */
@NullMarked
package dev.lockstep.jobs.internal.training;

import org.jspecify.annotations.NullMarked;
