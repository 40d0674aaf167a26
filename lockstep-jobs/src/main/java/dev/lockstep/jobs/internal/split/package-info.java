/**
 * Decides which of a table's rows train and which validate, from a count of the column that divides
 * them. Imports {@code table}.
 */
@NullMarked
package dev.lockstep.jobs.internal.split;

import org.jspecify.annotations.NullMarked;
