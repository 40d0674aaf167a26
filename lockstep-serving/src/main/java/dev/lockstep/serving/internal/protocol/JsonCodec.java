package dev.lockstep.serving.internal.protocol;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.serving.internal.batching.Refusal;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How both protocols parse and write JSON. */
final class JsonCodec {
  static final int MOST_DEPTH = 32;

  private static final byte[] BYTE_ORDER_MARK = "\ufeff".getBytes(StandardCharsets.UTF_8);

  /** Python writes NaN and Infinity. Names are not interned, since any client can make them up. */
  private static final JsonFactory FACTORY =
      JsonFactory.builder()
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
          .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
          .disable(JsonFactory.Feature.CHARSET_DETECTION)
          .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxNestingDepth(MOST_DEPTH)
                  .maxNameLength(4096)
                  .build())
          .build();

  /** Reads the value that the parser is at the start of, up to its last token. */
  interface Reading {
    void read(JsonParser json) throws IOException;
  }

  /** Reads the value of the parameter that the parser is at, or leaves it. */
  interface ParameterReading {
    void read(String name) throws IOException;
  }

  interface Writing {
    void write(JsonGenerator json) throws IOException;
  }

  private final ByteBuffer bytes;

  /** For the one JSON value in these bytes, which have an array. */
  JsonCodec(ByteBuffer given) {
    int mark = BYTE_ORDER_MARK.length;
    boolean marked =
        given.remaining() >= mark
            && given.slice(given.position(), mark).equals(ByteBuffer.wrap(BYTE_ORDER_MARK));
    bytes = given.slice().position(marked ? mark : 0).slice();
  }

  /** Gives {@code reader} the whole value, and refuses JSON that is malformed. */
  void read(Reading reader) {
    try (JsonParser json =
        FACTORY.createParser(bytes.array(), bytes.arrayOffset(), bytes.limit())) {
      try {
        if (json.nextToken() == null) {
          throw Refusal.badRequest("the body is empty");
        }
        reader.read(json);
        if (json.nextToken() != null) {
          throw Refusal.badRequest("the body has more than one JSON value");
        }
      } catch (JsonProcessingException e) {
        throw malformed(json, e);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Passes over an array that {@link #read} has come to, so that it can be read later. */
  JsonCodec defer(JsonParser json) throws IOException {
    expect(json, JsonToken.START_ARRAY, "an array");
    int start = (int) json.currentTokenLocation().getByteOffset();
    int end = (int) json.skipChildren().currentTokenLocation().getByteOffset() + 1;
    return new JsonCodec(bytes.slice(start, end - start));
  }

  /** Moves to the next key's value, and returns that key. Null at the end of the object. */
  static @Nullable String nextKey(JsonParser json) throws IOException {
    String key = json.nextFieldName();
    if (key != null) {
      json.nextToken();
    }
    return key;
  }

  static void readEach(JsonParser json, Reading element) throws IOException {
    expect(json, JsonToken.START_ARRAY, "an array");
    while (json.nextToken() != JsonToken.END_ARRAY) {
      element.read(json);
    }
  }

  /** Reads an object of single values, or null. */
  static void readParameters(JsonParser json, ParameterReading parameter) throws IOException {
    if (json.currentToken() != JsonToken.VALUE_NULL) {
      expect(json, JsonToken.START_OBJECT, "an object");
      for (String name; (name = nextKey(json)) != null; json.skipChildren()) {
        parameter.read(name);
      }
    }
  }

  static void expect(JsonParser json, JsonToken token, String what) {
    if (json.currentToken() != token) {
      throw misplaced(json, what);
    }
  }

  static boolean flag(JsonParser json) throws IOException {
    if (!json.currentToken().isBoolean()) {
      throw misplaced(json, "true or false");
    }
    return json.getBooleanValue();
  }

  static int count(JsonParser json) throws IOException {
    if (json.currentToken() != JsonToken.VALUE_NUMBER_INT
        || json.getNumberType() != JsonParser.NumberType.INT
        || json.getIntValue() < 0) {
      throw misplaced(json, "a whole number from 0 to " + Integer.MAX_VALUE);
    }
    return json.getIntValue();
  }

  static String text(JsonParser json) throws IOException {
    expect(json, JsonToken.VALUE_STRING, "a string");
    return json.getText();
  }

  /** Says that the current value must be {@code what}. */
  static Refusal misplaced(JsonParser json, String what) {
    return Refusal.badRequest(place(json) + " must be " + what);
  }

  /** Appends JSON to {@code out}. */
  static void write(ByteArrayOutputStream out, Writing writer) {
    try (JsonGenerator json = FACTORY.createGenerator(out)) {
      writer.write(json);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Writes one row of an {@code AnswerTable}'s column. */
  static void writeCell(JsonGenerator json, Values column, int row) throws IOException {
    writeCell(json, column.cell(row));
  }

  private static void writeCell(JsonGenerator json, @Nullable Object cell) throws IOException {
    if (cell instanceof List<?> list) {
      json.writeStartArray();
      for (Object each : list) {
        writeCell(json, each);
      }
      json.writeEndArray();
    } else if (cell instanceof Long whole) {
      json.writeNumber(whole);
    } else if (cell instanceof Double number) {
      json.writeNumber(number);
    } else {
      json.writeString((String) cell);
    }
  }

  private static Refusal malformed(JsonParser json, JsonProcessingException e) {
    String why =
        e.getOriginalMessage()
            .replaceFirst("(?s) \\((start marker|for [A-Za-z]+ starting).*|, from `[^`]*`", "");
    JsonLocation at = json.currentLocation();
    return Refusal.badRequest(
        "%s is not valid JSON, at line %s, column %s: %s"
            .formatted(place(json), at.getLineNr(), at.getColumnNr(), why));
  }

  private static String place(JsonParser json) {
    String path = json.getParsingContext().pathAsPointer().toString();
    return path.isEmpty() ? "the body" : Spelling.printable(path);
  }
}
