/**
 * Raw values, as chunks of columns, and how they are cleaned. It imports no other part of the
 * model.
 */
@NullMarked
package dev.lockstep.model.internal.cells;

import org.jspecify.annotations.NullMarked;
