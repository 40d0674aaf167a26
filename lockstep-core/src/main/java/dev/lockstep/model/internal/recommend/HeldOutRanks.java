package dev.lockstep.model.internal.recommend;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Finds where each user's held-out item ranks among all, and its cross-entropy, from the blocks of
 * a {@link ItemRanking}.
 */
final class HeldOutRanks {
  /** Two scores tie if they differ by less than this share of the sum of their terms' sizes. */
  private static final double ROUNDING = 1e-6;

  private final long[] targets;

  /** {@code [users, 1]}. */
  private final Tensor margin;

  /**
   * Each {@code [users]}: the target's score, the log of the sum over all, and how many score
   * higher.
   */
  private final Tensor own;

  private final Tensor all;
  private final Tensor higher;

  HeldOutRanks(Tensor users, ItemVectors items, long[] targets) {
    this.targets = targets;
    Tensor terms = users.mul(items.of(targets));
    own = terms.sum(1).to(DType.FLOAT32);
    margin = terms.abs().sum(1).to(DType.FLOAT32).mul(ROUNDING).unsqueeze(1);
    all = own.zerosLike().fill(Double.NEGATIVE_INFINITY);
    higher = own.zerosLike().to(DType.FLOAT64);
  }

  /** Before any item is left out. */
  void addToSum(int start, Tensor scores) {
    all.copyFrom(Tensor.stack(List.of(all, scores.logSumExp(1)), 1).logSumExp(1));
  }

  /** Items that tie, as new ones with the same columns do, rank in the order of their ids. */
  void countHigher(int start, Tensor scores) {
    long width = scores.size(1);
    Tensor earlier =
        DeviceTensors.beside(Tensor.arange(width).add((long) start), scores)
            .lt(DeviceTensors.beside(Tensor.of(targets, targets.length, 1), scores));
    Tensor target = own.unsqueeze(1);
    Tensor counted = scores.gt(Tensor.where(earlier, target.sub(margin), target.add(margin)));
    // The target's score here may round otherwise than its own.
    long[] itself =
        IntStream.range(0, targets.length)
            .filter(user -> targets[user] >= start && targets[user] < start + width)
            .mapToLong(user -> user * width + targets[user] - start)
            .toArray();
    if (itself.length > 0) {
      Tensor.call(
          "index_fill_.int_Scalar",
          counted.reshape(-1),
          0,
          DeviceTensors.beside(Tensor.of(itself), scores),
          0);
    }
    higher.addInPlace(counted.to(DType.FLOAT32).sum(1).to(DType.FLOAT64), 1);
  }

  Tensor loss() {
    return all.sub(own).sum();
  }

  /** From 0. It is infinite for a target that is itself {@code hidden}, or that scores NaN. */
  double[] ranks(List<long[]> hidden) {
    double[] ranks = higher.toDoubleArray();
    double[] scores = own.toDoubleArray();
    for (int user = 0; user < ranks.length; user++) {
      long target = targets[user];
      if (Double.isNaN(scores[user])
          || Arrays.stream(hidden.get(user)).anyMatch(id -> id == target)) {
        ranks[user] = Double.POSITIVE_INFINITY;
      }
    }
    return ranks;
  }
}
