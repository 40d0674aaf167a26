package dev.lockstep.strategy.internal;

import dev.lockstep.internal.Seeds;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.Arrays;
import java.util.List;

/**
 * The rows of a sparse table that hash to one replica. Only rows that the step looked up are read:
 * they and their optimizer state are gathered, updated by the dense rule, and written back.
 */
final class TableShard implements Shard {
  private final SharedWeights shared;
  private final SharedWeights.Table table;
  private final int replica;
  private final int replicas;
  private final int width;

  /** Open addressing from an id to its place in {@link #ids}, plus one. */
  private int[] places = new int[0];

  private long[] ids = new long[0];
  private float[] sums = new float[0];
  private int count;
  private long step;

  TableShard(SharedWeights shared, SharedWeights.Table table, int replica, int replicas) {
    this.shared = shared;
    this.table = table;
    this.replica = replica;
    this.replicas = replicas;
    width = Math.toIntExact(table.weights().size(1));
  }

  @Override
  public double reduce(List<Contribution> contributions) {
    step = shared.updates[table.index()] + 1;
    long lookups = 0;
    for (Contribution each : contributions) {
      for (Gradients.Rows rows : each.gradients().rows(table.index())) {
        lookups += rows.ids.length;
      }
    }
    reset(Math.toIntExact(Math.min(lookups, table.weights().size(0))));
    for (Contribution each : contributions) {
      for (Gradients.Rows rows : each.gradients().rows(table.index())) {
        add(rows, (float) each.factor());
      }
    }
    double squares = 0;
    for (int i = 0; i < count * width; i++) {
      squares += (double) sums[i] * sums[i];
    }
    return squares;
  }

  @Override
  public void update(double clip, double rate) {
    if (count == 0) {
      return;
    }
    Tensor rows = Tensor.of(Arrays.copyOf(ids, count));
    Tensor gradient = Tensor.of(Arrays.copyOf(sums, count * width), count, width);
    if (clip != 1) {
      gradient.mulInPlace(clip);
    }
    Tensor weights = table.weights().indexSelect(0, rows);
    Tensors state = table.state().map(whole -> whole.indexSelect(0, rows));
    shared.optimizer.update(weights, gradient, state, step, rate);
    Tensor.call("index_copy_", table.weights(), 0, rows, weights);
    state
        .asMap()
        .forEach(
            (name, part) -> Tensor.call("index_copy_", table.state().get(name), 0, rows, part));
  }

  private void reset(int mostRows) {
    Arrays.fill(sums, 0, count * width, 0);
    count = 0;
    if (mostRows > ids.length) {
      ids = new long[mostRows];
      places = new int[Math.multiplyExact(Integer.highestOneBit(mostRows), 4)];
    } else {
      Arrays.fill(places, 0);
    }
  }

  private void add(Gradients.Rows rows, float factor) {
    for (int row = 0; row < rows.ids.length; row++) {
      long hash = Seeds.mix(rows.ids[row]);
      if ((int) (((hash >>> 32) * replicas) >>> 32) == replica) {
        int to = placeOf(rows.ids[row], (int) hash) * width;
        int from = row * width;
        for (int column = 0; column < width; column++) {
          sums[to + column] += factor * rows.values[from + column];
        }
      }
    }
  }

  private int placeOf(long id, int hash) {
    int mask = places.length - 1;
    int probe = hash & mask;
    while (places[probe] != 0 && ids[places[probe] - 1] != id) {
      probe = (probe + 1) & mask;
    }
    if (places[probe] == 0) {
      ids[count++] = id;
      places[probe] = count;
      if (Math.multiplyExact(count, width) > sums.length) {
        sums = Arrays.copyOf(sums, Math.multiplyExact(count + count / 2, width));
      }
    }
    return places[probe] - 1;
  }
}
