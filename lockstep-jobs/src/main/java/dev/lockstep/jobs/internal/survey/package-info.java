/**
 * Fits columns and labels to a table's rows, as a job's {@code data} asks. Imports {@code table}
 * and {@code split}.
 */
@NullMarked
package dev.lockstep.jobs.internal.survey;

import org.jspecify.annotations.NullMarked;
