package dev.lockstep.files.internal.text;

import dev.lockstep.BadInputException;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Reads JSON objects that come one at a time, such as a topic's, as it would a file's lines. */
public final class JsonRecords {
  private JsonRecords() {}

  /** The record's cells by name. Throws unless it is one object, with its {@code place} first. */
  public static Map<String, @Nullable Object> parse(byte[] record, Supplier<String> place) {
    JsonRows rows =
        new JsonRows(
            line -> place.get(),
            cause -> new BadInputException(place.get() + ": not valid UTF-8", cause),
            new ByteArrayInputStream(record),
            1);
    Map<String, @Nullable Object> cells = new LinkedHashMap<>();
    if (!rows.next(cells::put) || rows.next((name, cell) -> {})) {
      throw new BadInputException(place.get() + ": a record must be one JSON object");
    }
    return cells;
  }

  /** These columns of parsed records. A key that one lacks is a missing value. */
  public static Chunk chunk(
      List<Map<String, @Nullable Object>> records, List<String> columns, RowLocations places) {
    PlainDecimal decimal = new PlainDecimal();
    List<Values> values = new ArrayList<>();
    for (String name : columns) {
      ValuesBuilder column = new ValuesBuilder(records.size());
      records.forEach(cells -> JsonReader.add(column, cells.get(name), decimal));
      values.add(column.build());
    }
    return new Chunk(records.size(), values, places);
  }
}
