/** The losses and metrics of a job, and the scores of its model. */
@NullMarked
package dev.lockstep.jobs.internal.scoring;

import org.jspecify.annotations.NullMarked;
