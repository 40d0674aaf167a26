package dev.lockstep.data;

import dev.lockstep.data.internal.Permutation;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Seeds;
import dev.lockstep.internal.Share;
import java.util.Arrays;
import java.util.Objects;
import java.util.OptionalLong;

/**
 * Says which rows form each step. That depends on the seed, the epoch and the step alone, and never
 * on the workers. One pass uses every row once, so its last batch may be short. Immutable.
 */
public final class BatchPlan {
  private final long rows;
  private final int batchSize;
  private final OptionalLong seed;
  private final long stepsPerPass;
  private final long stepsPerEpoch;

  private BatchPlan(long rows, int batchSize, OptionalLong seed, OptionalLong steps) {
    this.rows = Require.atLeast("the number of rows", rows, 1);
    this.batchSize = Require.positive("batch_size", batchSize);
    this.seed = seed;
    stepsPerPass = (rows - 1) / batchSize + 1;
    stepsPerEpoch = Require.atLeast("steps_per_epoch", steps.orElse(stepsPerPass), 1);
  }

  /** A new order for each pass. */
  public static BatchPlan shuffled(long rows, int batchSize, long seed) {
    return new BatchPlan(rows, batchSize, OptionalLong.of(seed), OptionalLong.empty());
  }

  public static BatchPlan inOrder(long rows, int batchSize) {
    return new BatchPlan(rows, batchSize, OptionalLong.empty(), OptionalLong.empty());
  }

  /** Epochs of a fixed length. Each goes on where the last ended, and short data starts again. */
  public BatchPlan withStepsPerEpoch(long steps) {
    return new BatchPlan(rows, batchSize, seed, OptionalLong.of(steps));
  }

  public long stepsPerEpoch() {
    return stepsPerEpoch;
  }

  /** The global batch. Epochs and steps count from 0. */
  public long[] rows(long epoch, long step) {
    return rows(epoch, step, 0, 1);
  }

  /** One worker's slice of the global batch. Slices differ by at most a row, and may be empty. */
  public long[] rows(long epoch, long step, int worker, int workers) {
    Objects.checkIndex(worker, workers);
    long index = epoch * stepsPerEpoch + Objects.checkIndex(step, stepsPerEpoch);
    long first = index % stepsPerPass * batchSize;
    Share share = Share.of(Math.min(batchSize, rows - first), worker, workers);
    long[] slice = new long[(int) share.length()];
    if (seed.isPresent()) {
      Permutation order =
          new Permutation(
              rows, Seeds.derive(seed.getAsLong(), Seeds.Use.SHUFFLE, index / stepsPerPass));
      Arrays.setAll(slice, i -> order.at(first + share.start() + i));
    } else {
      Arrays.setAll(slice, i -> first + share.start() + i);
    }
    return slice;
  }
}
