/**
 * Replays a Delta table's log, for {@code jobs}. It may import {@code parquet}, for checkpoints.
 */
@NullMarked
package dev.lockstep.files.internal.delta;

import org.jspecify.annotations.NullMarked;
