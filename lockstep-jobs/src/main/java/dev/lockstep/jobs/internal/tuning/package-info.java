/**
 * Searches for a job's best settings, by training it once for each trial. Imports any other part of
 * the jobs but {@code prediction}.
 */
@NullMarked
package dev.lockstep.jobs.internal.tuning;

import org.jspecify.annotations.NullMarked;
