package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.BagColumn;
import dev.lockstep.model.internal.Cells;
import dev.lockstep.model.internal.Column;
import dev.lockstep.model.internal.TensorColumn;
import dev.lockstep.tensor.DType;
import java.util.List;

/** Looks at a column's lists, which are a tensor if they are numbers of one shape, or else bags. */
final class ListSurvey {
  private static final int USUAL_MAX_LENGTH = 64;

  private final ColumnSpec spec;
  private final Tally tally = new Tally();
  private List<Long> shape;
  private boolean numeric = true;
  private int longest = 1;
  private long unlike;
  private long count;

  ListSurvey(ColumnSpec spec) {
    this.spec = spec;
    shape = spec.shape();
  }

  void add(Object cell, int limit) {
    count++;
    List<Long> own =
        Cells.elements(cell) == null && spec.kind() != ColumnSpec.Kind.TENSOR
            ? List.of()
            : TensorColumn.shapeOf(cell);
    shape = shape.isEmpty() ? own : shape;
    unlike += own.equals(shape) ? 0 : 1;
    // Tallying every pixel of an image would take longer than training on it.
    boolean image =
        count > 1
            && numeric
            && unlike == 0
            && longest > USUAL_MAX_LENGTH
            && spec.kind() == ColumnSpec.Kind.AUTO;
    if (spec.kind() != ColumnSpec.Kind.TENSOR && own.size() <= 1 && !image) {
      List<Object> values = BagColumn.values(cell, spec.separator());
      longest = Math.max(longest, values.size());
      for (Object value : values) {
        numeric = numeric && !Double.isNaN(Cells.number(value));
        tally.add(Cells.key(value), limit);
      }
    }
  }

  long count() {
    return count;
  }

  Column fit(String name) {
    // A few rows of another length are faults, which the encoder names.
    boolean regular =
        numeric
            && !shape.isEmpty()
            && !shape.contains(0L)
            && (unlike * 10 <= count || shape.size() > 1 || longest > USUAL_MAX_LENGTH);
    if (spec.kind() == ColumnSpec.Kind.TENSOR || (spec.kind() == ColumnSpec.Kind.AUTO && regular)) {
      Require.that(
          !shape.isEmpty(),
          "column " + Spelling.quote(name) + " holds no lists, so it cannot be a tensor");
      return new TensorColumn(name, shape, spec.scale(), DType.FLOAT32);
    }
    return new BagColumn(
        name,
        tally.vocabulary(spec),
        spec.separator(),
        spec.maxLength() > 0 ? spec.maxLength() : Math.min(longest, USUAL_MAX_LENGTH));
  }
}
