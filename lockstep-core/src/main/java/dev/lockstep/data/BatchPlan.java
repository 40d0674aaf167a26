package dev.lockstep.data;

import dev.lockstep.data.internal.Permutation;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Seeds;
import dev.lockstep.internal.Share;
import java.math.BigInteger;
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
    long index = indexOf(epoch, step);
    long first = index % stepsPerPass * batchSize;
    Share share = Share.of(Math.min(batchSize, rows - first), worker, workers);
    return inOrderOfPass(rows, first + share.start(), share.length(), index / stepsPerPass);
  }

  /**
   * For rows that are {@linkplain Datasets#partition divided among ranks}: which of its own one
   * partition gives to a global batch.
   *
   * @param sizes the rows of each partition, which add up to the plan's
   */
  public long[] rowsOfPartition(long epoch, long step, int partition, long[] sizes) {
    Objects.checkIndex(partition, sizes.length);
    Require.that(
        Arrays.stream(sizes).sum() == rows && Arrays.stream(sizes).allMatch(size -> size >= 0),
        "the plan is for " + rows + " rows, but the partitions have " + Arrays.toString(sizes));
    long index = indexOf(epoch, step);
    long first = index % stepsPerPass * batchSize;
    long start = given(first, partition, sizes);
    long end = given(Math.min(rows, first + batchSize), partition, sizes);
    long pass = index / stepsPerPass;
    return sizes.length == 1
        ? rows(epoch, step)
        : inOrderOfPass(sizes[partition], start, end - start, pass, partition);
  }

  /** 0 if it does not shuffle. */
  long seed() {
    return seed.orElse(0);
  }

  private long indexOf(long epoch, long step) {
    return epoch * stepsPerEpoch + Objects.checkIndex(step, stepsPerEpoch);
  }

  /**
   * How many of the first {@code used} rows of a pass come from one partition. Each in turn takes
   * its proportion of what those before it left, so the parts always add up and never shrink.
   */
  private long given(long used, int partition, long[] sizes) {
    long left = used;
    long pool = rows;
    long part = 0;
    for (int each = 0; each <= partition; each++) {
      BigInteger product = BigInteger.valueOf(left).multiply(BigInteger.valueOf(sizes[each]));
      part = pool == 0 ? 0 : product.divide(BigInteger.valueOf(pool)).longValue();
      left -= part;
      pool -= sizes[each];
    }
    return part;
  }

  private long[] inOrderOfPass(long size, long start, long length, long... pass) {
    long[] slice = new long[(int) length];
    if (seed.isPresent() && length > 0) {
      Permutation order =
          new Permutation(size, Seeds.derive(seed.getAsLong(), Seeds.Use.SHUFFLE, pass));
      Arrays.setAll(slice, i -> order.at(start + i));
    } else {
      Arrays.setAll(slice, i -> start + i);
    }
    return slice;
  }
}
