package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.BadCell;
import dev.lockstep.model.internal.BagColumn;
import dev.lockstep.model.internal.Cells;
import dev.lockstep.model.internal.Column;
import dev.lockstep.model.internal.TensorColumn;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Looks at a column's lists, which are a tensor if they are numbers of one shape, or else bags. */
final class ListSurvey implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int USUAL_MAX_LENGTH = 64;

  private final String name;
  private final ColumnSpec spec;

  private final Tally tally = new Tally();
  private List<Long> shape;
  private @Nullable ElementSurvey elements;
  private boolean numeric = true;
  private int longest = 1;
  private long unlike;
  private long count;

  ListSurvey(String name, ColumnSpec spec) {
    this.name = name;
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
    requireLike(own);
    unlike += own.equals(shape) ? 0 : 1;
    addElements(cell);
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

  void merge(ListSurvey later, int limit) {
    shape = shape.isEmpty() ? later.shape : shape;
    if (later.count > 0) {
      requireLike(later.shape);
      unlike += later.shape.equals(shape) ? later.unlike : later.count - later.unlike;
    }
    if (elements == null) {
      elements = later.elements;
    } else if (later.elements != null) {
      elements.merge(later.elements);
    }
    numeric &= later.numeric;
    longest = Math.max(longest, later.longest);
    count += later.count;
    tally.merge(later.tally, limit);
  }

  private void addElements(Object cell) {
    List<?> values = numeric && isStandardised() ? TensorColumn.values(cell) : null;
    if (values != null) {
      elements = elements == null ? new ElementSurvey((int) size()) : elements;
      elements.add(values);
    }
  }

  /** A flat list is often unlike quantities side by side. A nested one is more like a picture. */
  private boolean isStandardised() {
    Boolean asked = spec.standardize();
    return (asked == null ? shape.size() == 1 : asked && !shape.isEmpty())
        && size() <= ElementSurvey.MOST_ELEMENTS;
  }

  private double size() {
    double size = 1;
    for (long each : shape) {
      size *= (double) each;
    }
    return size;
  }

  /** Where the job gives the shape, the encoder checks the rows against it. */
  private void requireLike(List<Long> other) {
    if (spec.kind() == ColumnSpec.Kind.TENSOR && spec.shape().isEmpty() && !other.equals(shape)) {
      throw new BadCell(
          name,
          "it has lists of the shapes "
              + shape
              + " and "
              + other
              + ", but a tensor has one shape. If they are sets of ids, make the column a multi_category under data.columns.");
    }
  }

  long count() {
    return count;
  }

  Column fit() {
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
      Require.that(
          isStandardised() || !Boolean.TRUE.equals(spec.standardize()),
          "column "
              + Spelling.quote(name)
              + " has the shape "
              + shape
              + ", but standardize is for at most "
              + ElementSurvey.MOST_ELEMENTS
              + " elements");
      return new TensorColumn(name, shape, spec.scale())
          .standardisedBy(elements != null && isStandardised() ? elements.fit() : null);
    }
    return new BagColumn(
        name,
        tally.vocabulary(spec),
        spec.separator(),
        spec.maxLength() > 0 ? spec.maxLength() : Math.min(longest, USUAL_MAX_LENGTH));
  }
}
