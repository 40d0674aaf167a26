package dev.lockstep.strategy.internal;

import dev.lockstep.optim.internal.Skipping;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One step's gradient of a sparse table on a GPU. Counting the distinct ids would wait for the GPU,
 * so every look-up keeps its row: those of one id all get the same sum, and write the same update.
 */
final class GpuTable {
  private final SharedWeights shared;
  private final SharedWeights.Table table;
  private final List<Tensor> ownIds = new ArrayList<>();
  private final List<Tensor> ownValues = new ArrayList<>();
  private @Nullable Merged merged;

  /** Sorted ids; for each its place among the distinct ones; and their sums, followed by zeros. */
  private record Merged(Tensor ids, Tensor places, Tensor sums) {}

  GpuTable(SharedWeights shared, SharedWeights.Table table) {
    this.shared = shared;
    this.table = table;
  }

  /**
   * Starts a step, whose tensors are in the current scope. Returns this worker's number of
   * look-ups.
   */
  long take(List<Contribution> contributions) {
    ownIds.clear();
    ownValues.clear();
    for (Contribution each : contributions) {
      for (Gradients.Rows rows : each.gradients().rows(table.index())) {
        ownIds.add(rows.idTensor());
        ownValues.add(each.factor() == 1 ? rows.values : rows.values.mul(each.factor()));
      }
    }
    return ownIds.stream().mapToLong(Tensor::numel).sum();
  }

  /**
   * {@code lookups} are all workers'. Each writes its own among zeros, so that a sum gathers them.
   */
  void merge(long[] lookups, int worker, Consumer<Tensor> sumIds, Consumer<Tensor> sumValues) {
    long count = Arrays.stream(lookups).sum();
    merged = null;
    if (count == 0) {
      return;
    }
    Tensor ids = Tensor.call("new_zeros", table.weights(), count, DType.INT64).get(0);
    Tensor values = DeviceTensors.full(shared.place, 0, count, table.weights().size(1));
    long start = Arrays.stream(lookups, 0, worker).sum();
    for (int part = 0; part < ownIds.size(); part++) {
      long length = ownIds.get(part).numel();
      ids.narrow(0, start, length).copyFrom(ownIds.get(part));
      values.narrow(0, start, length).copyFrom(ownValues.get(part));
      start += length;
    }
    sumIds.accept(ids);
    sumValues.accept(values);
    List<Tensor> sorted = Tensor.call("sort.stable", ids, true, 0);
    Tensor order = sorted.get(0);
    Tensor places =
        order
            .ne(Tensor.cat(List.of(order.narrow(0, 0, 1), order.narrow(0, 0, count - 1)), 0))
            .cumsum(0);
    Tensor sums = values.zerosLike();
    // index_add_ would add in any order, and the replicas' tables would drift apart.
    Tensor.call(
        "_index_put_impl_",
        sums,
        List.of(places),
        values.indexSelect(0, sorted.get(1)),
        true,
        true);
    merged = new Merged(order, places, sums);
  }

  /** It may be scaled in place. */
  Optional<Tensor> sum() {
    return Optional.ofNullable(merged).map(Merged::sums);
  }

  void update(Skipping skipping, double rate) {
    Merged rows = merged;
    if (rows == null) {
      return;
    }
    Tensor weights = table.weights().indexSelect(0, rows.ids());
    Tensors state = table.rows().state().map(whole -> whole.indexSelect(0, rows.ids()));
    skipping.update(
        shared.optimizer,
        weights,
        rows.sums().indexSelect(0, rows.places()),
        state,
        shared.updates[table.index()] + 1,
        rate);
    Tensor.call("index_copy_", table.weights(), 0, rows.ids(), weights);
    state
        .asMap()
        .forEach(
            (name, part) ->
                Tensor.call("index_copy_", table.rows().state().get(name), 0, rows.ids(), part));
  }
}
