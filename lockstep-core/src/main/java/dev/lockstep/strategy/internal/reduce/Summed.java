package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.strategy.internal.weights.RowSum;
import java.util.BitSet;
import java.util.List;
import java.util.Map;

/**
 * A step's sums over all workers, but for the dense gradient, which is in the store.
 *
 * @param used the parameters that have a gradient
 * @param rows this worker's share of each table's gradient, by parameter, in the step's scope
 * @param busyNanos how long each rank worked, not waited, for the step before; empty for one rank
 */
public record Summed(
    StepHeader header,
    BitSet used,
    Map<Integer, ? extends RowSum> rows,
    BufferSums buffers,
    List<Long> busyNanos) {
  /** For a step that a vote has cancelled. */
  static Summed halted(StepHeader header) {
    return new Summed(header, new BitSet(), Map.of(), BufferSums.NONE, List.of());
  }
}
