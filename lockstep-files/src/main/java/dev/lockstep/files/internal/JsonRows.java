package dev.lockstep.files.internal;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.table.Rows;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.model.internal.BadCell;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Streams JSON Lines, or one array of objects. Numbers stay the text that they were, nested objects
 * give dotted names, and a key that a row lacks is a missing value.
 */
final class JsonRows implements Rows {
  private static final Pattern START = Pattern.compile("\\s*(\\[\\s*)?\\{\\s*[\"}]");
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

  private final TextFile file;
  private final List<String> names;
  private final Map<String, @Nullable Object> row = new LinkedHashMap<>();
  private JsonParser parser;
  private List<String> selected = List.of();
  private long line;

  /** Reads the whole file once, since a key may first appear on its last line. */
  JsonRows(TextFile file) {
    this.file = file;
    Set<String> keys = new LinkedHashSet<>();
    parser = open(file);
    try {
      while (keys.size() <= Table.MAX_COLUMNS && advance()) {
        keys.addAll(row.keySet());
      }
    } finally {
      close();
    }
    names = List.copyOf(keys);
  }

  static boolean start(String text) {
    return START.matcher(text).lookingAt();
  }

  @Override
  public List<String> names() {
    return names;
  }

  @Override
  public void select(int[] columns) {
    selected = Arrays.stream(columns).mapToObj(names::get).toList();
    parser = open(file);
  }

  @Override
  public boolean next(@Nullable Object[] cells) {
    boolean found = advance();
    Arrays.setAll(cells, i -> row.get(selected.get(i)));
    return found;
  }

  @Override
  public String where() {
    return file.path() + ":" + (file.skip() + line);
  }

  @Override
  public void close() {
    try {
      parser.close();
    } catch (IOException e) {
      throw file.unreadable(e);
    }
  }

  private static JsonParser open(TextFile file) {
    try {
      return JSON.createParser(file.open());
    } catch (IOException e) {
      throw file.unreadable(e);
    }
  }

  private boolean advance() {
    row.clear();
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
      line = parser.currentTokenLocation().getLineNr();
      Require.that(token == JsonToken.START_OBJECT, where() + ": a row must be a JSON object");
      inRow = true;
      readObject("");
      return true;
    } catch (JsonProcessingException e) {
      line = inRow ? line : parser.currentLocation().getLineNr();
      throw new BadInputException(
          where()
              + ": not valid JSON: "
              + e.getOriginalMessage().replaceFirst("(?s)( \\(start marker|, from `).*", ""),
          e);
    } catch (IOException e) {
      throw file.unreadable(e);
    }
  }

  private void readObject(String prefix) throws IOException {
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      String name = prefix + parser.currentName();
      if (parser.nextToken() == JsonToken.START_OBJECT) {
        readObject(name + ".");
      } else {
        row.put(name, value(name));
      }
    }
  }

  private @Nullable Object value(String name) throws IOException {
    if (parser.currentToken() == JsonToken.START_OBJECT) {
      return Json.MAPPER.readTree(parser).toString();
    } else if (parser.currentToken() != JsonToken.START_ARRAY) {
      return parser.currentToken() == JsonToken.VALUE_NULL ? null : parser.getText();
    }
    List<@Nullable Object> elements = new ArrayList<>();
    while (parser.nextToken() != JsonToken.END_ARRAY) {
      if (elements.size() == TextFile.MAX_FIELD) {
        throw new BadCell(name, "a list may have at most " + TextFile.MAX_FIELD + " values")
            .at(where());
      }
      elements.add(value(name));
    }
    return elements;
  }
}
