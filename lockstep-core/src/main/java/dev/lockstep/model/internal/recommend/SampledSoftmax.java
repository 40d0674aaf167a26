package dev.lockstep.model.internal.recommend;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ThreadRandom;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.Arrays;
import java.util.SplittableRandom;

/**
 * Cross-entropy among an event's item and a sample of the others, each weighted by how seldom it is
 * drawn, so that their sum estimates that of all. The sample follows from the step alone, so it is
 * the same on every worker. Immutable.
 */
final class SampledSoftmax {
  /** Popular items are drawn more often, but less so than they occur. */
  private static final double POWER = 0.5;

  private final int negatives;

  /** By id, the weight of the items up to it. */
  private final double[] cumulative;

  SampledSoftmax(Catalogue catalogue, int negatives) {
    this.negatives = negatives;
    cumulative = new double[catalogue.size()];
    Arrays.setAll(
        cumulative,
        id -> (id == 0 ? 0 : cumulative[id - 1]) + Math.pow(1.0 + catalogue.count(id), POWER));
  }

  /** This step's ids, with replacement: one from each equal slice of the weights. */
  long[] sample() {
    SplittableRandom random = new SplittableRandom(ThreadRandom.sharedSeed());
    long[] ids = new long[negatives];
    for (int i = 0; i < negatives; i++) {
      int found = Arrays.binarySearch(cumulative, (i + random.nextDouble()) / negatives * total());
      ids[i] = Math.min(cumulative.length - 1, found < 0 ? -found - 1 : found);
    }
    return ids;
  }

  /**
   * The sum over the events. {@code items} has the vectors of the targets, and then those of the
   * {@link #sample}.
   */
  Tensor loss(Tensor states, long[] targets, long[] sample, Tensor items) {
    float[] corrections = new float[negatives];
    for (int i = 0; i < negatives; i++) {
      int id = (int) sample[i];
      corrections[i] =
          (float)
              -Math.log(
                  negatives * (cumulative[id] - (id == 0 ? 0 : cumulative[id - 1])) / total());
    }
    Tensor hits =
        DeviceTensors.beside(Tensor.of(targets, targets.length, 1), states)
            .eq(DeviceTensors.beside(Tensor.of(sample), states));
    Tensor others =
        DeviceTensors.beside(Tensor.of(corrections), states)
            .addmm(states, items.narrow(0, targets.length, negatives).transpose(0, 1))
            .to(DType.FLOAT32)
            .maskedFill(hits, -Float.MAX_VALUE)
            .logSumExp(1);
    return others.sub(states.mul(items.narrow(0, 0, targets.length)).sum(1)).softplus().sum();
  }

  private double total() {
    return cumulative[cumulative.length - 1];
  }
}
