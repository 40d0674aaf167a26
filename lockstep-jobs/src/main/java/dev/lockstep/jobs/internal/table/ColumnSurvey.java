package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.Cells;
import dev.lockstep.model.internal.Column;
import dev.lockstep.model.internal.NumericColumn;
import dev.lockstep.model.internal.TensorColumn;
import dev.lockstep.tensor.DType;
import java.util.List;

/** Looks at one column's training values, and fits its encoder. */
final class ColumnSurvey {
  private final String name;
  private final ColumnSpec spec;
  private final Moments moments = new Moments();
  private List<Long> shape;

  ColumnSurvey(String name, ColumnSpec spec) {
    this.name = name;
    this.spec = spec;
    shape = spec.shape();
  }

  void add(Object cell) {
    if (shape.isEmpty() && spec.kind() != ColumnSpec.Kind.NUMERIC) {
      shape = TensorColumn.shapeOf(cell);
    }
    if (shape.isEmpty()) {
      moments.add(Cells.finite(name, cell));
    }
  }

  Column fit() {
    if (shape.isEmpty() && spec.kind() != ColumnSpec.Kind.TENSOR) {
      return new NumericColumn(name, moments.mean(), moments.deviation());
    }
    Require.that(
        !shape.isEmpty(),
        "column " + Spelling.quote(name) + " holds no lists, so it cannot be a tensor");
    return new TensorColumn(name, shape, spec.scale(), DType.FLOAT32);
  }
}
