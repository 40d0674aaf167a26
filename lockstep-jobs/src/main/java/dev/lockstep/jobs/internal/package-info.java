/** Reads a job, turns it into a trainer, and writes its run folder. Not API. */
@NullMarked
package dev.lockstep.jobs.internal;

import org.jspecify.annotations.NullMarked;
