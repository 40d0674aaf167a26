package dev.lockstep.files.internal.text;

import dev.lockstep.BadInputException;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/** Reads the numbers in a table's text as a delimited file's are read, for one that is no file. */
public final class TextNumbers {
  private TextNumbers() {}

  /**
   * The same rows, with a {@code Numeral} for each number that is not plainly written. It refuses
   * one whose decimal mark the other rows contradict.
   *
   * @param table all of it; its dictionaries hold only strings
   */
  public static Chunk read(Chunk table, List<String> names, String separator, ReadOptions options) {
    RowLocations places = table.places();
    IntFunction<MarkEvidence> lookahead = column -> evidenceFor(column, table);
    DecimalMarks marks =
        new DecimalMarks(names, separator, options, lookahead, line -> places.prefix() + line);
    List<Values> read = new ArrayList<>(names.size());
    for (int column = 0; column < names.size(); column++) {
      read.add(marks.read(column, table.column(column), places));
    }
    var doubts = marks.finish(List.of()).doubts();
    for (String name : names) {
      var doubt = doubts.get(name);
      if (doubt != null && doubt.contradicted()) {
        throw new BadInputException(doubt.message());
      }
    }
    return table.with(read);
  }

  /** As {@link MarkLookahead#evidenceFor}. */
  private static MarkEvidence evidenceFor(int column, Chunk table) {
    MarkEvidence own = MarkEvidence.of(table.column(column), table.places());
    return own.showsAny()
        ? own
        : MarkEvidence.ofNumbersFirst(
            table.columns().stream().map(each -> MarkEvidence.of(each, table.places())).toList());
  }
}
