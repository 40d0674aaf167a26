package dev.lockstep.serving.internal.protocol;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.lockstep.model.internal.cells.Values;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/** The types of the Open Inference Protocol's tensors, and their binary forms. */
enum Datatype {
  BOOL,
  UINT8,
  UINT16,
  UINT32,
  UINT64,
  INT8,
  INT16,
  INT32,
  INT64,
  FP32,
  FP64,
  BYTES;

  /** For a field of an {@code AnswerTable}. */
  static Datatype of(Class<?> type) {
    return type == String.class ? BYTES : type == Long.class ? INT64 : FP64;
  }

  /** Of the parser's scalar. JSON has no NaN, so clients also write that as text. */
  boolean admits(JsonParser json) throws IOException {
    JsonToken token = json.currentToken();
    return token == JsonToken.VALUE_NULL
        || switch (this) {
          case BYTES -> true;
          case BOOL -> token.isBoolean() || token == JsonToken.VALUE_NUMBER_INT;
          case FP32, FP64 -> token.isNumeric() || json.getText().matches("NaN|-?Infinity");
          default -> token == JsonToken.VALUE_NUMBER_INT;
        };
  }

  /** The next element of a little-endian buffer, as a cell. */
  Object read(ByteBuffer in) throws CharacterCodingException {
    return switch (this) {
      case BOOL -> String.valueOf(in.get() != 0);
      case UINT8 -> Byte.toUnsignedInt(in.get());
      case UINT16 -> Short.toUnsignedInt(in.getShort());
      case UINT32 -> Integer.toUnsignedLong(in.getInt());
      case UINT64 -> Long.toUnsignedString(in.getLong());
      case INT8 -> (int) in.get();
      case INT16 -> (int) in.getShort();
      case INT32 -> in.getInt();
      case INT64 -> in.getLong();
      case FP32 -> in.getFloat();
      case FP64 -> in.getDouble();
      case BYTES -> readText(in);
    };
  }

  /** The binary form of a column of an {@code AnswerTable}. */
  static byte[] bytesOf(Values column) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ByteBuffer number = ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    for (int row = 0; row < column.size(); row++) {
      Object cell = column.cell(row);
      if (cell instanceof String text) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        out.write(number.putInt(0, bytes.length).array(), 0, Integer.BYTES);
        out.writeBytes(bytes);
      } else {
        out.writeBytes(number.putLong(0, column.bits(row)).array());
      }
    }
    return out.toByteArray();
  }

  /** The next of the {@link #BYTES}, as they are. With none, it is a missing value. */
  static byte @Nullable [] readFile(ByteBuffer in) {
    ByteBuffer own = readBytes(in);
    byte[] file = new byte[own.remaining()];
    own.get(file);
    return file.length == 0 ? null : file;
  }

  private static String readText(ByteBuffer in) throws CharacterCodingException {
    return StandardCharsets.UTF_8.newDecoder().decode(readBytes(in)).toString();
  }

  private static ByteBuffer readBytes(ByteBuffer in) {
    int length = in.getInt();
    if (length < 0 || length > in.remaining()) {
      throw new BufferUnderflowException();
    }
    ByteBuffer own = in.slice(in.position(), length);
    in.position(in.position() + length);
    return own;
  }
}
