package dev.lockstep.jobs.internal.survey;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Cells;
import java.io.Serializable;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The cells that are unlike the rest of their column, such as text among numbers. */
final class AtypicalCells implements Serializable {
  private static final long serialVersionUID = 1;

  /** A column with more distinct numbers than this is a quantity, whatever else is in it. */
  static final int FEW_VALUES = 20;

  private static final int FEW_MARKERS = 3;

  private final Set<String> distinct = new HashSet<>();
  private long count;
  private @Nullable Object first;
  private long firstRow = Long.MAX_VALUE;
  private String firstPlace = "";

  void add(Object cell, SurveyedRows.Occurrence occurrence) {
    count += occurrence.count();
    if (occurrence.rowNumber() < firstRow) {
      first = cell;
      firstRow = occurrence.rowNumber();
      firstPlace = occurrence.place();
    }
    if (distinct.size() <= FEW_MARKERS) {
      distinct.add(Cells.text(cell));
    }
  }

  void merge(AtypicalCells other) {
    if (other.firstRow < firstRow) {
      first = other.first;
      firstRow = other.firstRow;
      firstPlace = other.firstPlace;
    }
    count += other.count;
    other.distinct.stream().filter(text -> distinct.size() <= FEW_MARKERS).forEach(distinct::add);
  }

  long firstRow() {
    return firstRow;
  }

  long count() {
    return count;
  }

  /**
   * Whether these look like faults among {@code regular} cells, rather than values of a category.
   *
   * @param values how many distinct ones the whole column has
   */
  boolean areFaults(long regular, long values) {
    if (count == 0 || regular == 0) {
      return false;
    } else if (values > FEW_VALUES) {
      return count * 10 <= regular || distinct.size() <= FEW_MARKERS;
    }
    // Such as "3+" among the numbers of children: a value of its own if it is common.
    return count == 1 ? regular > 1 : count * 50 <= regular;
  }

  BadInputException error(String column, Function<Object, String> problem) {
    return new BadCell(column, problem.apply(requireNonNull(first))).at(firstPlace);
  }
}
