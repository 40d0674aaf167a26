package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.internal.RowIndex;
import dev.lockstep.strategy.internal.weights.RowSum;
import dev.lockstep.strategy.internal.weights.SparseTable;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Adds up the gradients of those rows of a sparse table that hash to one replica, on the host. */
public final class RowMerger {
  private static final long OWNER_HASH = 0x9E3779B97F4A7C15L;

  final int parameter;
  final SparseTable table;
  private final int replica;
  private final int replicas;
  private RowIndex ids = new RowIndex(0);

  public RowMerger(int parameter, SparseTable table, int replica, int replicas) {
    this.parameter = parameter;
    this.table = table;
    this.replica = replica;
    this.replicas = replicas;
  }

  /** For each table that has any rows here, by parameter, in the current scope. */
  public static Map<Integer, RowSum> sums(
      List<RowMerger> tables, List<Contribution> contributions) {
    Map<Integer, RowSum> sums = new TreeMap<>();
    for (RowMerger each : tables) {
      Tensor sum = each.add(contributions);
      if (sum != null) {
        sums.put(each.parameter, new RowSum(Tensor.of(each.ids.ids()), sum, null));
      }
    }
    return sums;
  }

  /** Gives the sum away, to be added to those of other ranks. */
  void addTo(Gradients into, List<Contribution> contributions) {
    Tensor sum = add(contributions);
    if (sum != null) {
      into.addRows(parameter, ids.ids(), sum);
    }
  }

  /** A row for each of the {@link #ids}, added up in the order given; null if there are none. */
  private @Nullable Tensor add(List<Contribution> contributions) {
    List<Gradients.Rows> parts = new ArrayList<>();
    List<Double> factors = new ArrayList<>();
    for (Contribution each : contributions) {
      parts.addAll(each.gradients().rows(parameter));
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
    return sum;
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
