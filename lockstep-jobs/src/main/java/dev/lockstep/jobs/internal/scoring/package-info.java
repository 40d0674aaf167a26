/** The losses and metrics of a job, and the scores of its model. Imports only the core. */
@NullMarked
package dev.lockstep.jobs.internal.scoring;

import org.jspecify.annotations.NullMarked;
