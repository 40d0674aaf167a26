/** Fitted columns and labels, which turn cells into tensors. It may import {@code cells}. */
@NullMarked
package dev.lockstep.model.internal.columns;

import org.jspecify.annotations.NullMarked;
