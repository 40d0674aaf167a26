package dev.lockstep.model.internal.columns;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import java.util.stream.LongStream;

/**
 * A column with an input to itself, which is stored flat and compact, and has a shape in a model.
 */
public interface ShapedColumn extends Column {
  /** Of one row. */
  List<Long> shape();

  /** Turns stored rows, which it may overwrite, into what the model takes. */
  Tensor finish(Tensor stored);

  /** The same, as nodes. */
  Value finish(Value stored);

  default long[] shapeOfRows(long rows) {
    return LongStream.concat(LongStream.of(rows), shape().stream().mapToLong(size -> size))
        .toArray();
  }
}
