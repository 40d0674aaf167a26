package dev.lockstep.serving.internal.protocol;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.lockstep.internal.Spelling;
import dev.lockstep.serving.internal.batching.Refusal;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.EnumUtils;
import org.jspecify.annotations.Nullable;

/**
 * One of the {@code inputs} of an inference request: a column, whose first dimension is the rows.
 */
final class InputTensor {
  private String name = "";
  private String datatype = "";
  private final List<Integer> shape = new ArrayList<>(2);
  private @Nullable JsonCodec data;
  private int binaryBytes = -1;

  /** Reads its description. The values have to wait for that to end. */
  InputTensor(JsonCodec body, JsonParser json) throws IOException {
    JsonCodec.expect(json, JsonToken.START_OBJECT, "an object");
    for (String key; (key = JsonCodec.nextKey(json)) != null; ) {
      switch (key) {
        case "name" -> name = JsonCodec.text(json);
        case "datatype" -> datatype = JsonCodec.text(json);
        case "shape" -> readShape(json);
        case "data" -> data = body.defer(json);
        case "parameters" ->
            JsonCodec.readParameters(
                json,
                parameter -> {
                  if (parameter.equals("binary_data_size")) {
                    binaryBytes = JsonCodec.count(json);
                  }
                });
        default -> json.skipChildren();
      }
    }
    if (name.isEmpty()) {
      throw JsonCodec.misplaced(json, "an object with a name");
    }
  }

  /** Adds its rows to the table, and takes its share from the front of the {@code binary} data. */
  void addTo(RequestTable table, ByteBuffer binary) {
    if (binaryBytes > binary.remaining()) {
      throw bad(
          "its binary_data_size is "
              + binaryBytes
              + ", but the body has only "
              + binary.remaining()
              + " more bytes");
    }
    ByteBuffer own = binary.slice(binary.position(), Math.max(0, binaryBytes));
    binary.position(binary.position() + own.limit());
    int column = table.declare(name);
    if (column < 0) {
      return;
    }
    Datatype type = EnumUtils.getEnum(Datatype.class, datatype);
    if (type == null) {
      throw bad(
          "its datatype "
              + Spelling.quote(datatype)
              + " is not one of "
              + List.of(Datatype.values()));
    } else if (shape.isEmpty() || (data == null) == (binaryBytes < 0)) {
      throw bad("it needs a shape, and either data or a binary_data_size");
    }
    int rows = shape.get(0);
    table.requireRoomFor(rows);
    double width = shape.stream().skip(1).mapToDouble(size -> size).reduce(1, (a, b) -> a * b);
    boolean lists =
        table.takesLists(column) && shape.size() > 1 && (width != 1 || type != Datatype.BYTES);
    if (!lists && width != 1) {
      throw bad("its shape must be [rows] or [rows, 1], not " + shape);
    }
    List<@Nullable Object> elements =
        data == null
            ? decode(type, own.order(ByteOrder.LITTLE_ENDIAN), table.takesPictures(column))
            : parse(data, type, table.isNumeric(column));
    if (elements.size() != rows * width) {
      throw bad(
          "it has "
              + Spelling.count(elements.size(), "value")
              + ", which do not fit the shape "
              + shape);
    }
    for (int row = 0; row < rows; row++) {
      table
          .next(column)
          .add(
              lists
                  ? elements.subList(row * (int) width, (row + 1) * (int) width)
                  : elements.get(row));
    }
  }

  private void readShape(JsonParser json) throws IOException {
    JsonCodec.expect(json, JsonToken.START_ARRAY, "an array");
    while (json.nextToken() != JsonToken.END_ARRAY) {
      if (shape.size() == JsonCodec.MOST_DEPTH) {
        throw JsonCodec.misplaced(json, "the end of the shape");
      }
      shape.add(JsonCodec.count(json));
    }
  }

  private List<@Nullable Object> decode(Datatype type, ByteBuffer bytes, boolean pictures) {
    List<@Nullable Object> elements = new ArrayList<>();
    try {
      while (bytes.hasRemaining()) {
        Object cell =
            pictures && type == Datatype.BYTES ? Datatype.readFile(bytes) : type.read(bytes);
        elements.add(
            cell instanceof Number number && Double.isNaN(number.doubleValue()) ? null : cell);
      }
    } catch (BufferUnderflowException e) {
      throw bad("its binary data ends in the middle of a value");
    } catch (CharacterCodingException e) {
      throw bad("its value " + elements.size() + " is not UTF-8");
    }
    return elements;
  }

  /** The values in row-major order, whether they are nested or flat. */
  private List<@Nullable Object> parse(JsonCodec array, Datatype type, boolean numeric) {
    List<@Nullable Object> elements = new ArrayList<>();
    array.read(
        json -> {
          for (JsonToken token; (token = json.nextToken()) != null; ) {
            if (token == JsonToken.START_OBJECT) {
              throw bad("its data holds an object");
            } else if (token.isScalarValue()) {
              if (!type.admits(json)) {
                throw bad(
                    "its value "
                        + elements.size()
                        + ", "
                        + Spelling.quote(json.getText())
                        + ", is no "
                        + type);
              }
              elements.add(JsonCells.scalar(json, numeric));
            }
          }
        });
    return elements;
  }

  private Refusal bad(String problem) {
    return Refusal.badRequest("input " + Spelling.quote(name) + ": " + problem);
  }
}
