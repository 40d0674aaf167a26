package dev.lockstep.jobs.internal.split;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Occurrences;
import dev.lockstep.model.internal.cells.Values;
import java.util.Arrays;
import java.util.function.ObjIntConsumer;
import java.util.function.ToLongFunction;
import org.apache.commons.codec.digest.MurmurHash3;
import org.jspecify.annotations.Nullable;

/** Works through a column's rows a distinct cell at a time. A missing value is a null cell. */
final class CellKeys {
  private CellKeys() {}

  /** The same for cells that are one class or category, however they are spelt or typed. */
  static long hash(@Nullable Object cell) {
    return MurmurHash3.hash128x64((cell == null ? "" : Cells.key(cell)).getBytes(UTF_8))[0];
  }

  /** The key of each row. */
  static long[] of(Values column, ToLongFunction<@Nullable Object> key) {
    Values values = column.coded();
    Occurrences cells = Occurrences.in(values);
    long[] distinct = new long[cells.size()];
    Arrays.setAll(distinct, i -> key.applyAsLong(values.cell(cells.firstRow(i))));
    long[] keys = new long[values.size()];
    Arrays.setAll(keys, row -> distinct[cells.indexOf(row)]);
    return keys;
  }

  /** Visits cells in the order in which they first occur, each with its count of rows. */
  static void forEach(Values column, ObjIntConsumer<@Nullable Object> visitor) {
    Values values = column.coded();
    Occurrences cells = Occurrences.in(values);
    for (int i = 0; i < cells.size(); i++) {
      try {
        visitor.accept(values.cell(cells.firstRow(i)), cells.count(i));
      } catch (BadCell e) {
        throw e.inRow(cells.firstRow(i));
      }
    }
  }
}
