package dev.lockstep.files.internal.text;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.util.JsonParserDelegate;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.model.internal.cells.BadCell;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Streams the objects of JSON Lines, or of an array. Numbers stay the text that they were, and
 * nested objects give dotted names.
 */
final class JsonRows {
  private static final JsonFactory JSON =
      JsonFactory.builder()
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxNestingDepth(32)
                  .maxStringLength(TextFile.MAX_FIELD)
                  .build())
          .build();

  private final LongFunction<String> where;
  private final Function<IOException, BadInputException> unreadable;
  private final JsonParser parser;
  private final long linesBefore;
  private long line;
  private int keys;
  private int listed;

  /** {@code text} is UTF-8 that starts in {@code firstLine}. Whoever opened it closes it. */
  JsonRows(TextFile file, InputStream text, long firstLine) {
    this(file::where, file::unreadable, text, firstLine);
  }

  /** {@code where} gives what errors call a line. */
  JsonRows(
      LongFunction<String> where,
      Function<IOException, BadInputException> unreadable,
      InputStream text,
      long firstLine) {
    this.where = where;
    this.unreadable = unreadable;
    linesBefore = firstLine - 1;
    try {
      parser = JSON.createParser(new InputStreamReader(text, StandardCharsets.UTF_8.newDecoder()));
    } catch (IOException e) {
      throw unreadable.apply(e);
    }
  }

  /** Gives each name of the next row with its cell: a String, a List or null. False at the end. */
  boolean next(BiConsumer<String, @Nullable Object> cells) {
    boolean inRow = false;
    try {
      JsonToken token = parser.nextToken();
      while (token == JsonToken.END_ARRAY
          || (token == JsonToken.START_ARRAY
              && parser.getParsingContext().getNestingDepth() == 1)) {
        token = parser.nextToken();
      }
      if (token == null) {
        return false;
      }
      line = linesBefore + parser.currentTokenLocation().getLineNr();
      if (token != JsonToken.START_OBJECT) {
        throw new BadInputException(where.apply(line) + ": a row must be a JSON object");
      }
      inRow = true;
      keys = 0;
      listed = 0;
      readObject("", cells);
      return true;
    } catch (JsonProcessingException e) {
      long at = inRow ? line : linesBefore + parser.currentLocation().getLineNr();
      String why = e.getOriginalMessage().replaceFirst("(?s) \\(start marker.*|, from `[^`]*`", "");
      throw new BadInputException(where.apply(at) + ": not valid JSON: " + why, e);
    } catch (IOException e) {
      throw unreadable.apply(e);
    }
  }

  /** The line on which the last row starts. */
  long line() {
    return line;
  }

  long charactersRead() {
    return parser.currentLocation().getCharOffset();
  }

  private void readObject(String prefix, BiConsumer<String, @Nullable Object> cells)
      throws IOException {
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      String name = prefix.isEmpty() ? parser.currentName() : prefix + parser.currentName();
      if (++keys > 2 * Table.MAX_COLUMNS) {
        throw new BadInputException(
            where.apply(line) + ": past the limit of " + Table.MAX_COLUMNS + " columns");
      } else if (parser.nextToken() == JsonToken.START_OBJECT) {
        readObject(name + ".", cells);
      } else {
        cells.accept(name, value(name));
      }
    }
  }

  private @Nullable Object value(String name) throws IOException {
    if (parser.currentToken() == JsonToken.START_OBJECT) {
      JsonParser counting =
          new JsonParserDelegate(parser) {
            @Override
            public JsonToken nextToken() throws IOException {
              countListed(name);
              return super.nextToken();
            }
          };
      return Json.MAPPER.readTree(counting).toString();
    } else if (parser.currentToken() != JsonToken.START_ARRAY) {
      return parser.currentToken() == JsonToken.VALUE_NULL ? null : parser.getText();
    }
    List<@Nullable Object> elements = new ArrayList<>();
    while (parser.nextToken() != JsonToken.END_ARRAY) {
      if (elements.size() == TextFile.MAX_FIELD) {
        throw new BadCell(name, "a list may have at most " + TextFile.MAX_FIELD + " values")
            .at(where.apply(line));
      }
      countListed(name);
      elements.add(value(name));
    }
    return elements;
  }

  /** Lists that are each within their limit could fill the heap together. */
  private void countListed(String name) {
    if (++listed > DelimitedRecords.MAX_ROW) {
      String problem = "a row's lists may have at most " + DelimitedRecords.MAX_ROW + " values";
      throw new BadCell(name, problem).at(where.apply(line));
    }
  }
}
