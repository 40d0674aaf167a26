package dev.lockstep.jobs.internal.survey;

import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Occurrences;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What the surveys of a chunk's columns need to know of its rows. */
final class SurveyedRows {
  /**
   * Where a cell occurs in the chunk.
   *
   * @param first the earliest row that has it
   * @param training how many of the {@code count} rows are not held out
   */
  record Occurrence(SurveyedRows rows, int first, int count, int training) {
    /** The earliest row's place in the order of the whole table. */
    long rowNumber() {
      return rows.firstRow + first;
    }

    String place() {
      return rows.places.of(first);
    }
  }

  /** Gets a cell, or null for the missing value. */
  interface Visitor {
    void visit(@Nullable Object cell, Occurrence occurrence);
  }

  private final RowLocations places;
  private final long firstRow;
  private final boolean[] heldOut;
  private final int[] heldRows;
  private final byte[] levels;
  private final boolean oneByOne;

  /** {@code oneByOne} is to visit each row by itself, in order. */
  SurveyedRows(RowLocations places, long firstRow, boolean[] heldOut, boolean oneByOne) {
    this.places = places;
    this.firstRow = firstRow;
    this.heldOut = heldOut;
    this.oneByOne = oneByOne;
    heldRows = IntStream.range(0, heldOut.length).filter(row -> heldOut[row]).toArray();
    levels = new byte[heldOut.length];
    for (int row = 0; row < levels.length; row++) {
      levels[row] = RowSample.levelOf(firstRow + row);
    }
  }

  /** As {@link RowLocations#folder}. */
  @Nullable Path folder() {
    return places.folder();
  }

  boolean trains(int row) {
    return !heldOut[row];
  }

  /** For a {@link RowSample}. */
  byte level(int row) {
    return levels[row];
  }

  /** Visits each cell of the dictionary that some row has, once. Numbers are passed over. */
  void forEachCell(Values values, Visitor visitor) {
    if (oneByOne) {
      IntStream.range(0, values.size())
          .filter(row -> !Values.isNumber(values.code(row)))
          .forEach(row -> visitRow(values, row, visitor));
      return;
    }
    Occurrences cells = Occurrences.in(values);
    int[] held = new int[cells.size()];
    for (int row : heldRows) {
      if (!Values.isNumber(values.code(row))) {
        held[cells.indexOf(row)]++;
      }
    }
    for (int i = 0; i < cells.size(); i++) {
      int count = cells.count(i);
      visit(values, new Occurrence(this, cells.firstRow(i), count, count - held[i]), visitor);
    }
  }

  void visitRow(Values values, int row, Visitor visitor) {
    visit(values, new Occurrence(this, row, 1, trains(row) ? 1 : 0), visitor);
  }

  private static void visit(Values values, Occurrence occurrence, Visitor visitor) {
    try {
      visitor.visit(values.cell(occurrence.first()), occurrence);
    } catch (BadCell e) {
      throw e.inRow(occurrence.first());
    }
  }
}
