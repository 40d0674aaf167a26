package dev.lockstep.strategy.internal.weights;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Updates some rows of a table: it gathers their weights and state, has the copies changed, and
 * writes them back. The host takes a block of rows at a time, which stays in its cache throughout.
 * One thread uses it.
 */
final class RowUpdater {
  /** Changes weights and state in place. */
  interface Change {
    void apply(Tensor weights, Tensor gradient, Tensors state);
  }

  /** For the weights, and for each state. A smaller block spends more on calls than it saves. */
  private static final int BLOCK_FLOATS = 1 << 15;

  /** The table's weights or one of its states, and the block's copy. */
  private record Transfer(HostMatrix whole, HostMatrix block) {}

  private final Tensor weights;
  private final Tensors state;
  private final int blockRows;
  private final Tensor blockWeights;
  private final Tensors blockState;
  private final List<Transfer> transfers = new ArrayList<>();

  /** Its block lives in the current scope. */
  RowUpdater(Tensor weights, Tensors state) {
    this.weights = weights;
    this.state = state;
    blockRows =
        HostMatrix.suits(weights)
            ? (int) Math.min(weights.size(0), Math.max(1, BLOCK_FLOATS / weights.size(1)))
            : 0;
    blockWeights = newBlock(weights);
    blockState = state.map(this::newBlock);
  }

  void update(RowSum sum, Change change) {
    if (sum instanceof RowSum.OnGpu all) {
      updateAtOnce(all.ids(), all.sums().indexSelect(0, all.places()), change);
      return;
    }
    long[] ids = ((RowSum.OnHost) sum).ids();
    if (blockRows == 0) {
      updateAtOnce(Tensor.of(ids), sum.sums(), change);
      return;
    }
    for (int start = 0; start < ids.length; start += blockRows) {
      int count = Math.min(blockRows, ids.length - start);
      updateBlock(
          Arrays.copyOfRange(ids, start, start + count),
          count == ids.length ? sum.sums() : sum.sums().narrow(0, start, count),
          change);
    }
  }

  private void updateBlock(long[] ids, Tensor gradient, Change change) {
    transfers.forEach(each -> each.whole().gather(ids, each.block()));
    if (ids.length == blockRows) {
      change.apply(blockWeights, gradient, blockState);
    } else {
      change.apply(
          blockWeights.narrow(0, 0, ids.length),
          gradient,
          blockState.map(block -> block.narrow(0, 0, ids.length)));
    }
    transfers.forEach(each -> each.whole().scatter(ids, each.block()));
  }

  /** For a table on a GPU, or one whose rows are not contiguous. */
  private void updateAtOnce(Tensor ids, Tensor gradient, Change change) {
    Tensor ownWeights = weights.indexSelect(0, ids);
    Tensors ownState = state.map(whole -> whole.indexSelect(0, ids));
    change.apply(ownWeights, gradient, ownState);
    Tensor.call("index_copy_", weights, 0, ids, ownWeights);
    ownState
        .asMap()
        .forEach((name, part) -> Tensor.call("index_copy_", state.get(name), 0, ids, part));
  }

  private Tensor newBlock(Tensor whole) {
    Tensor block = Tensor.empty(DType.FLOAT32, blockRows, whole.size(1));
    if (blockRows > 0) {
      transfers.add(new Transfer(new HostMatrix(whole), new HostMatrix(block)));
    }
    return block;
  }
}
