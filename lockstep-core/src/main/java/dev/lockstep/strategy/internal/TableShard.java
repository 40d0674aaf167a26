package dev.lockstep.strategy.internal;

import dev.lockstep.internal.RowIndex;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rows of a sparse table that hash to one replica. */
final class TableShard {
  private static final long OWNER_HASH = 0x9E3779B97F4A7C15L;

  private final SharedWeights shared;
  private final SharedWeights.Table table;
  private final int replica;
  private final int replicas;
  private RowIndex ids = new RowIndex(0);
  private long step;

  /** The sum for each id; in the step's scope. */
  private @Nullable Tensor gradient;

  TableShard(SharedWeights shared, SharedWeights.Table table, int replica, int replicas) {
    this.shared = shared;
    this.table = table;
    this.replica = replica;
    this.replicas = replicas;
  }

  /** Adds up this shard's rows, in the order given. */
  void add(List<Contribution> contributions) {
    step = shared.updates[table.index()] + 1;
    List<Gradients.Rows> parts = new ArrayList<>();
    List<Double> factors = new ArrayList<>();
    for (Contribution each : contributions) {
      parts.addAll(each.gradients().rows(table.index()));
      factors.addAll(Collections.nCopies(parts.size() - factors.size(), each.factor()));
    }
    reset(
        Math.toIntExact(
            Math.min(
                parts.stream().mapToLong(rows -> rows.ids.length).sum(), table.weights().size(0))));
    List<long[]> own = parts.stream().map(rows -> claim(rows.ids)).toList();
    Tensor sum = null;
    for (int i = 0; i < parts.size() && ids.size() > 0; i++) {
      Tensor part = SparseTable.merge(parts.get(i).values, own.get(i), ids.size());
      double factor = factors.get(i);
      sum =
          sum != null ? sum.addInPlace(part, factor) : factor == 1 ? part : part.mulInPlace(factor);
    }
    gradient = sum;
  }

  /** Gives the sum away, to be added to those of other ranks. */
  void handOver(Gradients into) {
    if (gradient != null) {
      into.addRows(table.index(), ids.ids(), gradient);
    }
  }

  /** The square of the sum's norm. */
  double measure() {
    Tensor sum = gradient;
    return sum == null ? 0 : sum.reshape(-1).dot(sum.reshape(-1)).item();
  }

  void update(double clip, double rate) {
    Tensor sum = gradient;
    if (sum != null) {
      table.rows().update(ids.ids(), clip == 1 ? sum : sum.mulInPlace(clip), step, rate);
    }
  }

  private void reset(int mostRows) {
    if (mostRows > ids.capacity()) {
      ids = new RowIndex(mostRows);
    } else {
      ids.clear();
    }
  }

  /** For each look-up of an id of ours: its row in the high half, and the id's place in the low. */
  private long[] claim(long[] lookups) {
    long[] own = new long[lookups.length];
    int found = 0;
    for (int row = 0; row < lookups.length; row++) {
      // Without a branch, which would be mispredicted every other time.
      own[found] = row;
      int owner = (int) ((((lookups[row] * OWNER_HASH) >>> 32) * replicas) >>> 32);
      found += ((owner ^ replica) - 1) >>> 31;
    }
    for (int i = 0; i < found; i++) {
      own[i] = own[i] << 32 | ids.add(lookups[(int) own[i]]);
    }
    return Arrays.copyOf(own, found);
  }
}
