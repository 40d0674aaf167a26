/**
 * Reads a table's files as chunks of columns, on all cores. Imports {@code lake} and the model's
 * cells.
 */
@NullMarked
package dev.lockstep.jobs.internal.table;

import org.jspecify.annotations.NullMarked;
