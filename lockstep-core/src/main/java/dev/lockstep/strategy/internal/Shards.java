package dev.lockstep.strategy.internal;

import java.util.BitSet;
import java.util.List;

/** The parts of the weights that one replica updates. */
record Shards(DenseShard dense, List<TableShard> tables) {
  /** The views live in the current scope. */
  static Shards of(SharedWeights shared, int replica, int replicas) {
    return new Shards(
        new DenseShard(shared, replica, replicas),
        shared.tables.stream()
            .map(table -> new TableShard(shared, table, replica, replicas))
            .toList());
  }

  /** Notes what the next {@link #update} changes, and returns the square of its gradient's norm. */
  double measure(BitSet used) {
    double squares = dense.measure(used);
    for (TableShard table : tables) {
      squares += table.measure();
    }
    return squares;
  }

  /** Applies the optimizer, with the gradient times {@code clip}. */
  void update(double clip, double rate) {
    dense.update(clip, rate);
    tables.forEach(table -> table.update(clip, rate));
  }
}
