package dev.lockstep.graph.internal;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * Reads some rows of a table, by the ids of its first input. A dense table is its second input. A
 * sparse one is read as it is at each run, since only a window on it may be at hand.
 */
public interface TableRead extends Op {
  /** Gradients of some rows of a table. An id may repeat. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Rows(long[] ids, Tensor values) {}

  Weight table();

  /** The id whose row gets no gradient, or -1. */
  default long paddingId() {
    return -1;
  }

  /**
   * In the current scope. The values are contiguous, and may be in the memory of {@code gradient}.
   */
  Rows rows(Tensor ids, Tensor gradient);

  @Override
  default @Nullable Weight weight() {
    return table().isSparse() ? table() : null;
  }

  /** Those of a dense table. */
  @Override
  default List<@Nullable Value> gradients(Node node, Value ofOutput) {
    Op spread =
        (own, on) -> {
          Tensor ids = on.tensor(own.input(0));
          Tensor gradient = on.tensor(own.input(1));
          Tensor whole = on.tensor(own.output());
          on.call("zero_", whole);
          on.run(
              () -> {
                Rows rows = rows(ids, gradient);
                Tensor.call("index_add_", whole, 0, Tensor.of(rows.ids()), rows.values());
              });
          if (paddingId() >= 0) {
            on.call("zero_", whole.select(0, paddingId()));
          }
        };
    return Op.some(
        null,
        node.graph()
            .add(
                spread,
                List.of(node.input(0), ofOutput.contiguous()),
                Geometry.contiguous(DType.FLOAT32, node.input(1).shape())));
  }

  /** Adds a node that gives a row for each place of {@code shape}. */
  default Value read(Value ids, long... shape) {
    Undescribed.unlessFitting(ids.type() == DType.INT64 || ids.type() == DType.INT32, ids);
    ids.graph().requireForPlan(!Gpus.holds(table().tensor()), "the model is on a GPU");
    List<Value> inputs =
        new ArrayList<>(List.of(ids.laidOut(Geometry.contiguous(DType.INT64, ids.shape()))));
    if (!table().isSparse()) {
      inputs.add(ids.graph().weight(table()));
    }
    long[] rows = ArrayUtils.add(shape, table().tensor().size(1));
    return ids.graph().add(this, inputs, Geometry.contiguous(DType.FLOAT32, rows));
  }
}
