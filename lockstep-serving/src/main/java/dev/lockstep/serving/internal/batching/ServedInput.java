package dev.lockstep.serving.internal.batching;

import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.NumericColumn;
import dev.lockstep.model.internal.columns.TensorColumn;
import java.util.List;

/**
 * A column of a request.
 *
 * @param shape of one row of a tensor; else empty
 * @param holdsIds whether its values are looked up, and so may be unseen
 */
public record ServedInput(String name, Kind kind, List<Long> shape, boolean holdsIds) {
  public enum Kind {
    NUMBER,
    TEXT,
    LIST,
    TENSOR,
    PICTURE
  }

  static ServedInput of(Column column) {
    Kind kind =
        switch (column.role()) {
          case BAG, SEQUENCE -> Kind.LIST;
          case TENSOR -> Kind.TENSOR;
          case IMAGE -> Kind.PICTURE;
          default -> column instanceof NumericColumn ? Kind.NUMBER : Kind.TEXT;
        };
    return new ServedInput(
        column.name(),
        kind,
        column instanceof TensorColumn tensor ? tensor.shape() : List.of(),
        column.role().holdsIds);
  }
}
