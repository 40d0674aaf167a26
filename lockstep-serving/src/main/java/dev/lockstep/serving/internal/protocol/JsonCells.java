package dev.lockstep.serving.internal.protocol;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Spelling;
import dev.lockstep.serving.internal.batching.Refusal;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads rows and columns of JSON into a table, with the meaning that they have in a JSON file. */
record JsonCells(RequestTable table, JsonParser json) {
  /** Reads an array of rows, each an object, or else the values of the model's columns in order. */
  void readRows(boolean objectsOnly) throws IOException {
    JsonCodec.expect(json, JsonToken.START_ARRAY, "an array of rows");
    for (int rows = 1; json.nextToken() != JsonToken.END_ARRAY; rows++) {
      boolean isArray = json.currentToken() == JsonToken.START_ARRAY;
      if (json.currentToken() == JsonToken.START_OBJECT) {
        readRecord("");
        table.endRow(rows);
      } else if (objectsOnly) {
        throw JsonCodec.misplaced(json, "an object");
      } else if (table.width == 1 && (!isArray || table.takesLists(0))) {
        readCell(0);
      } else {
        readValues(IntStream.range(0, table.width).toArray(), rows - 1);
      }
    }
  }

  /** Reads one row as an array. Its values go to these columns, or nowhere for -1. */
  void readValues(int[] columns, int row) throws IOException {
    if (json.currentToken() != JsonToken.START_ARRAY) {
      throw Refusal.badRequest(
          "row " + row + " must be an array of " + Spelling.count(columns.length, "value"));
    }
    int count = 0;
    for (; json.nextToken() != JsonToken.END_ARRAY; count++) {
      if (count < columns.length && columns[count] >= 0) {
        readCell(columns[count]);
      } else {
        json.skipChildren();
      }
    }
    if (count != columns.length) {
      boolean lacks = count < columns.length && columns[count] >= 0;
      String end =
          lacks ? "; it ends before column " + Spelling.quote(table.name(columns[count])) : "";
      throw Refusal.badRequest(
          "row %s has %s for %s%s"
              .formatted(
                  row,
                  Spelling.count(count, "value"),
                  Spelling.count(columns.length, "column"),
                  end));
    }
  }

  /** Reads an object with an array for each column, or for one row a single value. */
  void readColumns() throws IOException {
    for (String name; (name = JsonCodec.nextKey(json)) != null; ) {
      int column = table.declare(name);
      if (column < 0) {
        json.skipChildren();
      } else if (json.currentToken() != JsonToken.START_ARRAY) {
        readCell(column);
      } else {
        while (json.nextToken() != JsonToken.END_ARRAY) {
          readCell(column);
        }
      }
    }
    table.requireAllDeclared();
  }

  private void readCell(int column) throws IOException {
    JsonToken token = json.currentToken();
    if (token == JsonToken.START_OBJECT
        || (token == JsonToken.START_ARRAY && !table.takesLists(column))) {
      String wanted =
          table.takesLists(column)
              ? "an array"
              : table.isNumeric(column) ? "a number" : "a single value";
      throw table.badCell(
          column,
          "it needs "
              + wanted
              + ", not "
              + (token == JsonToken.START_ARRAY ? "an array" : "an object"));
    }
    table
        .next(column)
        .add(token == JsonToken.START_ARRAY ? elements() : scalar(json, table.isNumeric(column)));
  }

  /**
   * Outside a {@code numeric} column a number stays the text that it was, so that an id of any
   * length keeps its digits.
   */
  static @Nullable Object scalar(JsonParser json, boolean numeric) throws IOException {
    JsonToken token = json.currentToken();
    if (token == JsonToken.VALUE_NULL) {
      return null;
    } else if (numeric && token.isNumeric()) {
      return json.getDoubleValue();
    }
    String text = json.getText();
    return token.isNumeric() && text.equals("NaN") ? null : text;
  }

  private List<@Nullable Object> elements() throws IOException {
    List<@Nullable Object> elements = new ArrayList<>();
    while (json.nextToken() != JsonToken.END_ARRAY) {
      elements.add(
          switch (json.currentToken()) {
            case START_OBJECT -> Json.MAPPER.readTree(json).toString();
            case START_ARRAY -> elements();
            default -> scalar(json, false);
          });
    }
    return elements;
  }

  /** Nested objects give dotted names. */
  private void readRecord(String prefix) throws IOException {
    for (String key; (key = JsonCodec.nextKey(json)) != null; ) {
      String name = prefix.isEmpty() ? key : prefix + key;
      if (json.currentToken() == JsonToken.START_OBJECT && table.model.isStruct(name)) {
        readRecord(name + ".");
        continue;
      }
      int column = table.find(name);
      if (column >= 0) {
        readCell(column);
      } else if (json.currentToken() == JsonToken.VALUE_NULL && table.model.isStruct(name)) {
        IntStream.range(0, table.width)
            .filter(each -> table.name(each).startsWith(name + "."))
            .forEach(each -> table.next(each).add(null));
      } else {
        json.skipChildren();
      }
    }
  }
}
