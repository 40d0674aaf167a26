package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.strategy.internal.weights.RowSum;
import dev.lockstep.strategy.internal.weights.SparseTable;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * One step's gradient of a sparse table on a GPU, in the current scope. Counting the distinct ids
 * would wait for the GPU, so every look-up keeps its row.
 */
final class GpuRowMerger {
  final int parameter;
  private final Tensor weights;
  private final List<Tensor> ownIds = new ArrayList<>();
  private final List<Tensor> ownValues = new ArrayList<>();

  GpuRowMerger(int parameter, SparseTable table, List<Contribution> contributions) {
    this.parameter = parameter;
    weights = table.weights();
    for (Contribution each : contributions) {
      for (Gradients.Rows rows : each.gradients().rows(parameter)) {
        ownIds.add(rows.idTensor());
        ownValues.add(each.factor() == 1 ? rows.values : rows.values.mul(each.factor()));
      }
    }
  }

  /** How many this worker has made. */
  long lookups() {
    return ownIds.stream().mapToLong(Tensor::numel).sum();
  }

  /**
   * {@code lookups} are all workers'. Each writes its own among zeros, so that a sum gathers them.
   */
  Optional<RowSum> merge(
      long[] lookups, int worker, Consumer<Tensor> sumIds, Consumer<Tensor> sumValues) {
    long count = Arrays.stream(lookups).sum();
    if (count == 0) {
      return Optional.empty();
    }
    Tensor ids = Tensor.call("new_zeros", weights, count, DType.INT64).get(0);
    Tensor values = DeviceTensors.full(Gpus.of(weights), 0, count, weights.size(1));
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
    return Optional.of(new RowSum.OnGpu(order, sums, places));
  }
}
