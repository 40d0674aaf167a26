/**
 * Fitted columns and labels, which turn cells into tensors, and the registries of column types and
 * tasks. It may import {@code cells}.
 */
@NullMarked
package dev.lockstep.model.internal.columns;

import org.jspecify.annotations.NullMarked;
