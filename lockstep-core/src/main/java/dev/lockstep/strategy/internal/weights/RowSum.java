package dev.lockstep.strategy.internal.weights;

import dev.lockstep.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * A step's gradient of some rows of a table.
 *
 * @param places null if the ids are distinct, and {@code sums} has a row for each. Otherwise each
 *     id's row among the sums: those of one id all write the same update
 */
public record RowSum(Tensor ids, Tensor sums, @Nullable Tensor places) {}
