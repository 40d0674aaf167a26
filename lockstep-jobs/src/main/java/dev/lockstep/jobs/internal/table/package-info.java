/** Reads a job's tables, fits their columns, and stages them as blocks. Not API. */
@NullMarked
package dev.lockstep.jobs.internal.table;

import org.jspecify.annotations.NullMarked;
