package dev.lockstep.jobs.internal.survey;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.NumberList;
import dev.lockstep.model.internal.columns.BagColumn;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.ColumnType;
import dev.lockstep.model.internal.columns.SequenceColumn;
import dev.lockstep.model.internal.columns.TensorColumn;
import java.io.Serializable;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Looks at a column's lists, which are a tensor if they are numbers of one shape, or else bags,
 * unless the job makes them sequences.
 */
final class ListSurvey implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int USUAL_MAX_LENGTH = 64;

  private final String name;
  private final ColumnSpec spec;
  private final FittingRules rules;
  final ValueCounts tally;
  private final ElementSurvey elements = new ElementSurvey();

  /** The rows of each shape. A cell that is no list has the empty one. */
  private final Map<List<Long>, AtypicalCells> shapes = new HashMap<>();

  private boolean numeric = true;
  private boolean untallied;
  private int longest = 1;
  private long count;

  /** {@code limit} is how many distinct values it may count. */
  ListSurvey(String name, ColumnSpec spec, int limit, FittingRules rules) {
    this.rules = rules;
    this.name = name;
    this.spec = spec;
    tally = new ValueCounts(limit);
  }

  void add(Object cell, SurveyedRows.Occurrence occurrence) {
    count += occurrence.count();
    if (spec.kind() == ColumnType.MULTI_CATEGORY) {
      addBag(BagColumn.values(cell, spec.separator()), occurrence);
      return;
    }
    if (spec.kind() == ColumnType.SEQUENCE) {
      // An item that is always cut off would get a row that nothing trains.
      int most = spec.maxLength() > 0 ? spec.maxLength() : USUAL_MAX_LENGTH;
      addBag(SequenceColumn.latest(BagColumn.values(cell, spec.separator()), most), occurrence);
      return;
    }
    List<?> values = TensorColumn.values(cell);
    List<Long> shape = values == null ? List.of() : TensorColumn.shapeOf(values);
    rowsOf(shape).add(shape.toString(), occurrence);
    for (int i = 0; values != null && isStandardised(shape) && i < occurrence.training(); i++) {
      elements.add(values);
    }
    if (values == null || spec.kind() == ColumnType.TENSOR || shape.size() > 1) {
      return;
    }
    List<?> filled =
        values instanceof NumberList ? values : BagColumn.values(values, spec.separator());
    if (filled instanceof NumberList
        || filled.stream().noneMatch(each -> Double.isNaN(Cells.number(each)))) {
      // Tallying every pixel of an image would take longer than training on it.
      untallied |= !filled.isEmpty();
      longest = Math.max(longest, filled.size());
    } else {
      numeric = false;
      addBag(filled, occurrence);
    }
  }

  private void addBag(List<?> values, SurveyedRows.Occurrence occurrence) {
    longest = Math.max(longest, values.size());
    values.forEach(value -> tally.add(Cells.key(value), occurrence));
  }

  void merge(ListSurvey other) {
    other.shapes.forEach((shape, rows) -> rowsOf(shape).merge(rows));
    elements.merge(other.elements);
    tally.merge(other.tally);
    numeric &= other.numeric;
    untallied |= other.untallied;
    longest = Math.max(longest, other.longest);
    count += other.count;
  }

  long count() {
    return count;
  }

  /** Whether these are bags whose values it has not all counted. */
  boolean lacksCounts() {
    return untallied && !isTensor();
  }

  Column fit() {
    if (!isTensor()) {
      int width = spec.maxLength() > 0 ? spec.maxLength() : Math.min(longest, USUAL_MAX_LENGTH);
      String target = spec.target();
      return target != null
          ? new SequenceColumn(name, target, spec.separator(), width)
          : new BagColumn(name, tally.vocabulary(spec), spec.separator(), width);
    }
    List<Long> shape = shape();
    String column = "column " + Spelling.quote(name);
    Require.that(!shape.isEmpty(), column + " holds no lists, so it cannot be a tensor");
    Require.that(
        isStandardised(shape) || !Boolean.TRUE.equals(spec.standardize()),
        "%s has the shape %s, but standardize is for at most %s elements"
            .formatted(column, shape, ElementSurvey.MOST_ELEMENTS));
    TensorColumn tensor = new TensorColumn(name, shape, spec.scale());
    return isStandardised(shape) && !shapes.isEmpty()
        ? tensor.standardisedBy(elements.fit(tensor.elements()))
        : tensor;
  }

  private boolean isTensor() {
    if (spec.kind() != ColumnType.AUTO) {
      return spec.kind() == ColumnType.TENSOR;
    }
    List<Long> shape = shape();
    // A few rows of another length are faults, which the encoder names.
    long unlike = shape.isEmpty() ? count : count - rowsOf(shape).count();
    return numeric
        && !shape.isEmpty()
        && !shape.contains(0L)
        && (unlike * 10 <= count || shape.size() > 1 || shape.get(0) > USUAL_MAX_LENGTH);
  }

  /** The job's, against which the encoder checks the rows, or else the commonest. */
  private List<Long> shape() {
    if (!spec.shape().isEmpty()) {
      return spec.shape();
    }
    List<List<Long>> found =
        shapes.keySet().stream()
            .sorted(Comparator.comparingLong(shape -> rowsOf(shape).firstRow()))
            .toList();
    if (spec.kind() == ColumnType.TENSOR && found.size() > 1) {
      String problem =
          "it has lists of the shapes %s and %s, but a tensor has one shape. If they are sets of ids, make the column a multi_category under data.columns.";
      throw rowsOf(found.get(1)).error(name, other -> problem.formatted(found.get(0), other));
    }
    return found.stream()
        .limit(rules.takesFirstShape() ? 1 : found.size())
        .max(Comparator.comparingLong(shape -> rowsOf(shape).count()))
        .orElse(List.of());
  }

  private AtypicalCells rowsOf(List<Long> shape) {
    return shapes.computeIfAbsent(shape, unused -> new AtypicalCells());
  }

  /** A flat list is often unlike quantities side by side. A nested one is more like a picture. */
  private boolean isStandardised(List<Long> own) {
    List<Long> shape = spec.shape().isEmpty() ? own : spec.shape();
    double size = 1;
    for (long each : shape) {
      size *= (double) each;
    }
    Boolean asked = spec.standardize();
    return (asked == null ? shape.size() == 1 : asked && !shape.isEmpty())
        && size <= ElementSurvey.MOST_ELEMENTS;
  }
}
