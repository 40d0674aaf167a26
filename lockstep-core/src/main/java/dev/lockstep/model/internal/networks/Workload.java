package dev.lockstep.model.internal.networks;

import dev.lockstep.model.internal.columns.Features;
import java.util.OptionalInt;

/**
 * What a job's model is to learn from, once its table has been surveyed.
 *
 * @param rows those that it trains on
 * @param outputs for all labels together
 * @param batchSize the job's own, if it gives one
 * @param automatic whether the job leaves the number of epochs open
 */
public record Workload(
    long rows, Features features, int outputs, OptionalInt batchSize, boolean automatic) {
  /** What a job has if neither it nor its architecture says otherwise. */
  public static final int USUAL_BATCH = 256;

  public static final int USUAL_PATIENCE = 5;

  public long stepsPerEpoch(int usualBatchSize) {
    return (rows - 1) / batchSize.orElse(usualBatchSize) + 1;
  }
}
