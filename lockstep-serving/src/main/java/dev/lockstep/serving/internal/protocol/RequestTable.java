package dev.lockstep.serving.internal.protocol;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.serving.internal.batching.Refusal;
import dev.lockstep.serving.internal.batching.ServedInput;
import dev.lockstep.serving.internal.batching.ServedModel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Collects a request's cells in the columns of a model, in any order of those. It is used once. */
final class RequestTable {
  /**
   * Names that the model does not read are shown if a column is missing, as one may be misspelt.
   */
  private static final int MOST_OTHER_NAMES = 20;

  final ServedModel model;
  final int width;
  private final int mostRows;
  private final ValuesBuilder[] cells;
  private final int[] sizes;
  private final boolean[] named;
  private final Set<String> otherNames = new LinkedHashSet<>();

  RequestTable(ServedModel model, int mostRows) {
    this.model = model;
    this.mostRows = mostRows;
    width = model.columns().size();
    cells = new ValuesBuilder[width];
    Arrays.setAll(cells, column -> new ValuesBuilder(1));
    sizes = new int[width];
    named = new boolean[width];
  }

  /** The model's column of this name, or -1 for one to ignore. */
  int find(String name) {
    int column = model.indexOf(name);
    if (column < 0 && otherNames.size() < MOST_OTHER_NAMES) {
      otherNames.add(name);
    }
    return column;
  }

  /** As {@link #find}, where a request names each column once for all its rows. */
  int declare(String name) {
    int column = find(name);
    if (column >= 0) {
      if (named[column]) {
        throw new BadCell(name, "it is given twice").at("");
      }
      named[column] = true;
    }
    return column;
  }

  /**
   * Refuses the request unless all the model's columns have been {@linkplain #declare declared}.
   */
  void requireAllDeclared() {
    for (int column = 0; column < width; column++) {
      if (!named[column]) {
        throw Refusal.badRequest(
            "the request has no column " + Spelling.quote(name(column)) + "." + ignored());
      }
    }
  }

  /** Refuses the request unless every column now has so many rows. */
  void endRow(int rows) {
    for (int column = 0; column < width; column++) {
      if (sizes[column] != rows) {
        String problem =
            sizes[column] > rows
                ? "it is given twice"
                : "the row has no such key; send null if the value is missing." + ignored();
        throw new BadCell(name(column), problem).at("row " + (rows - 1));
      }
    }
  }

  String name(int column) {
    return model.columns().get(column).name();
  }

  int size(int column) {
    return sizes[column];
  }

  boolean takesLists(int column) {
    ServedInput.Kind kind = model.columns().get(column).kind();
    return kind == ServedInput.Kind.LIST || kind == ServedInput.Kind.TENSOR;
  }

  boolean takesPictures(int column) {
    return model.columns().get(column).kind() == ServedInput.Kind.PICTURE;
  }

  boolean isNumeric(int column) {
    return model.columns().get(column).kind() == ServedInput.Kind.NUMBER;
  }

  /** Where the column's next cell is to be added. */
  ValuesBuilder next(int column) {
    requireRoomFor(++sizes[column]);
    return cells[column];
  }

  void requireRoomFor(int rows) {
    if (rows > mostRows) {
      throw Refusal.tooLarge("a request may have at most " + Spelling.count(mostRows, "row"));
    }
  }

  /** For what is wrong with the column's next cell. */
  BadInputException badCell(int column, String problem) {
    return new BadCell(name(column), problem).at("row " + sizes[column]);
  }

  Chunk build() {
    return build(new RowLocations("row ", 0, null));
  }

  Chunk build(RowLocations places) {
    List<Values> columns = new ArrayList<>(width);
    for (int column = 0; column < width; column++) {
      if (sizes[column] != sizes[0]) {
        String other = ", but column " + Spelling.quote(name(0)) + " has " + sizes[0];
        throw new BadCell(name(column), "it has " + Spelling.count(sizes[column], "row") + other)
            .at("");
      }
      columns.add(cells[column].build());
    }
    return new Chunk(sizes[0], columns, places);
  }

  private String ignored() {
    return otherNames.isEmpty()
        ? ""
        : " The model does not read "
            + Spelling.list(otherNames.stream().map(Spelling::quote).toList())
            + ".";
  }
}
