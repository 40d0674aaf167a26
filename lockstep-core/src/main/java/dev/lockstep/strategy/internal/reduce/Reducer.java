package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Loss;
import dev.lockstep.strategy.internal.weights.Partition;
import dev.lockstep.strategy.internal.weights.Verdict;
import dev.lockstep.tensor.Tensor;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One worker's part in adding up a step's gradients: within a process, among ranks, on GPUs or on
 * servers. A step calls its methods in the order in which they stand here.
 */
public interface Reducer {
  /** Takes gradients while backward is still running. */
  interface Overlap {
    /** {@code all} gain no member from now on, and only {@code awaited} parameters may change. */
    void begin(List<Gradients> all, BitSet awaited);

    void ready(int parameter);
  }

  /** The weights that this worker updates. */
  Partition partition();

  /** How many workers share a batch. */
  int workers();

  /** Null unless there is a network to keep busy. */
  default @Nullable Overlap overlap() {
    return null;
  }

  default DeviceQueue queue() {
    return DeviceQueue.NONE;
  }

  /** After each forward pass. */
  default void add(Loss loss, StepHeader own) {
    own.loss().add(loss);
  }

  /** After the last forward pass. */
  void open(StepHeader own);

  /** Optional: waits for the losses of all workers. Empty if backward must not wait for them. */
  Optional<LossTotals> totals();

  /** Leaves the dense sum in the store's gradient, at least in this worker's partition. */
  Summed reduce(ReplicaGradients own);

  /** The same on all workers. {@code gradients} are those that this worker is to apply. */
  Verdict verdict(Summed summed, List<Tensor> gradients, double clipNorm);

  /**
   * Returns once this process needs no more from others to change its weights. A step that fails
   * before then has changed nothing, so ranks that lose a peer can take it again.
   */
  default void commit() {}

  /** Returns once this worker may start its next forward pass. */
  void publish(Verdict verdict);

  /** Frees what is left of a step. No other replica may still be reading it. */
  default void clear() {}
}
