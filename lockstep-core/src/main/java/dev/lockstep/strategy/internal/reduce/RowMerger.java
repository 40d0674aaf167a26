package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.internal.RowIndex;
import dev.lockstep.strategy.internal.weights.HostMatrix;
import dev.lockstep.strategy.internal.weights.RowSum;
import dev.lockstep.strategy.internal.weights.SparseTable;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Adds up the gradients of those rows of a sparse table that hash to one replica, on the host. */
public final class RowMerger {
  private static final long OWNER_HASH = 0x9E3779B97F4A7C15L;

  /** Our share of some rows, as the entries of {@link HostMatrix#add}. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Part(Gradients.Rows rows, long[] entries, float factor) {}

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
  public static Map<Integer, RowSum.OnHost> sums(
      List<RowMerger> tables, List<Contribution> contributions) {
    Map<Integer, RowSum.OnHost> sums = new TreeMap<>();
    for (RowMerger each : tables) {
      Tensor sum = each.add(contributions);
      if (sum != null) {
        sums.put(each.parameter, new RowSum.OnHost(each.ids.ids(), sum));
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
    List<Part> parts = new ArrayList<>();
    long lookups = 0;
    for (Contribution each : contributions) {
      for (Gradients.Rows rows : each.gradients().rows(parameter)) {
        long[] own = claim(rows.ids);
        parts.add(new Part(rows, own, (float) each.factor()));
        lookups += own.length;
      }
    }
    if (lookups == 0) {
      return null;
    }
    long[] shape = table.weights().shape();
    reset(Math.toIntExact(Math.min(lookups, shape[0])));
    parts.forEach(part -> place(part.rows().ids, part.entries()));
    Tensor sum = Tensor.empty(DType.FLOAT32, ids.size(), shape[1]);
    HostMatrix into = new HostMatrix(sum);
    int filled = 0;
    for (Part part : parts) {
      filled = into.add(new HostMatrix(part.rows().values), part.entries(), part.factor(), filled);
    }
    return sum;
  }

  private void reset(int mostRows) {
    if (mostRows > ids.capacity()) {
      // With room to spare, since our share differs from step to step.
      ids = new RowIndex(mostRows + mostRows / 8);
    } else {
      ids.clear();
    }
  }

  /** The positions of the look-ups whose ids are ours. */
  private long[] claim(long[] lookups) {
    long[] own = new long[lookups.length];
    int found = 0;
    for (int row = 0; row < lookups.length; row++) {
      // Without a branch, which would be mispredicted every other time.
      own[found] = row;
      int owner = (int) ((((lookups[row] * OWNER_HASH) >>> 32) * replicas) >>> 32);
      found += ((owner ^ replica) - 1) >>> 31;
    }
    return Arrays.copyOf(own, found);
  }

  /** Moves each position to the high half, and puts its id's place in the low. */
  private void place(long[] lookups, long[] own) {
    for (int i = 0; i < own.length; i++) {
      own[i] = own[i] << 32 | ids.add(lookups[(int) own[i]]);
    }
  }
}
