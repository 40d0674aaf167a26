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
  private final long[] targets;

  /**
   * Each {@code [users]}: the target's score, the log of the sum over all, and how many score
   * higher.
   */
  private final Tensor own;

  private final Tensor all;
  private final Tensor higher;

  HeldOutRanks(Tensor users, ItemVectors items, long[] targets) {
    this.targets = targets;
    own = users.mul(items.of(targets)).sum(1).to(DType.FLOAT32);
    all = own.zerosLike().fill(Double.NEGATIVE_INFINITY);
    higher = own.zerosLike().to(DType.FLOAT64);
  }

  /** Before any item is left out. */
  void addToSum(int start, Tensor scores) {
    all.copyFrom(Tensor.stack(List.of(all, scores.logSumExp(1)), 1).logSumExp(1));
  }

  void countHigher(int start, Tensor scores) {
    long width = scores.size(1);
    Tensor counted = scores.gt(own.unsqueeze(1));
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
