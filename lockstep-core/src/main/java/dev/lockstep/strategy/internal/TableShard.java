package dev.lockstep.strategy.internal;

import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The rows of a sparse table that hash to one replica. Only rows that the step looked up are read:
 * they and their optimizer state are gathered, updated by the dense rule, and written back.
 */
final class TableShard {
  /**
   * libtorch's code for complex128. Copying by index goes element by element, so wide ones help.
   */
  private static final int SIXTEEN_BYTES = 9;

  private static final long OWNER_HASH = 0x9E3779B97F4A7C15L;
  private static final long PLACE_HASH = 0xBF58476D1CE4E5B9L;

  private final SharedWeights shared;
  private final SharedWeights.Table table;
  private final int replica;
  private final int replicas;
  private final boolean wide;

  /** Open addressing from an id to its place in {@link #ids}, plus one. */
  private int[] places = new int[0];

  private long[] ids = new long[0];
  private int count;
  private long step;

  /** The sum for each id; in the step's scope. */
  private @Nullable Tensor gradient;

  TableShard(SharedWeights shared, SharedWeights.Table table, int replica, int replicas) {
    this.shared = shared;
    this.table = table;
    this.replica = replica;
    this.replicas = replicas;
    Tensor weights = table.weights();
    wide =
        weights.size(1) % 4 == 0
            && weights.isContiguous()
            && Tensor.call("sym_storage_offset", weights).get(0).item() == 0;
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
    for (int i = 0; i < parts.size() && count > 0; i++) {
      Tensor part = merge(parts.get(i).values, own.get(i));
      double factor = factors.get(i);
      sum =
          sum != null ? sum.addInPlace(part, factor) : factor == 1 ? part : part.mulInPlace(factor);
    }
    gradient = sum;
  }

  /** Gives the sum away, to be added to those of other ranks. */
  void handOver(Gradients into) {
    if (gradient != null) {
      into.addRows(table.index(), Arrays.copyOf(ids, count), gradient);
    }
  }

  /** The square of the sum's norm. */
  double measure() {
    Tensor sum = gradient;
    return sum == null ? 0 : sum.reshape(-1).dot(sum.reshape(-1)).item();
  }

  void update(double clip, double rate) {
    Tensor sum = gradient;
    if (sum == null) {
      return;
    }
    Tensor rows = Tensor.of(Arrays.copyOf(ids, count));
    Tensor singles = Tensor.arange(count + 1L);
    Tensor weights = sumBags(table.weights(), rows, singles);
    Tensors state = table.state().map(whole -> sumBags(whole, rows, singles));
    shared.optimizer.update(weights, clip == 1 ? sum : sum.mulInPlace(clip), state, step, rate);
    writeBack(table.weights(), rows, weights);
    state.asMap().forEach((name, part) -> writeBack(table.state().get(name), rows, part));
  }

  private void writeBack(Tensor whole, Tensor rows, Tensor part) {

    UnaryOperator<Tensor> view =
        tensor -> wide ? Tensor.call("view.dtype", tensor, SIXTEEN_BYTES).get(0) : tensor;
    Tensor.call("index_copy_", view.apply(whole), 0, rows, view.apply(part));
  }

  /**
   * Adds each of our rows of {@code values} to its id's sum, in order, by sorting them into bags.
   */
  private Tensor merge(Tensor values, long[] own) {
    long[] starts = new long[count + 1];
    for (long entry : own) {
      starts[(int) entry + 1]++;
    }
    for (int place = 0; place < count; place++) {
      starts[place + 1] += starts[place];
    }
    Tensor offsets = Tensor.of(starts);
    long[] order = new long[own.length];
    for (long entry : own) {
      order[(int) starts[(int) entry]++] = entry >>> 32;
    }
    return sumBags(values, Tensor.of(order), offsets);
  }

  /** Also the quickest way to gather rows, as bags of one: this kernel prefetches. */
  private static Tensor sumBags(Tensor matrix, Tensor rows, Tensor offsets) {
    return Tensor.call("embedding_bag", matrix, rows, offsets, false, 0, false, null, true).get(0);
  }

  private void reset(int mostRows) {
    count = 0;
    if (mostRows > ids.length) {
      ids = new long[mostRows];
      places = new int[Math.multiplyExact(Integer.highestOneBit(mostRows), 4)];
    } else {
      Arrays.fill(places, 0);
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
    int mask = places.length - 1;
    for (int i = 0; i < found; i++) {
      long id = lookups[(int) own[i]];
      int probe = (int) ((id * PLACE_HASH) >>> 33) & mask;
      while (places[probe] != 0 && ids[places[probe] - 1] != id) {
        probe = (probe + 1) & mask;
      }
      if (places[probe] == 0) {
        ids[count++] = id;
        places[probe] = count;
      }
      own[i] = own[i] << 32 | (places[probe] - 1);
    }
    return Arrays.copyOf(own, found);
  }
}
