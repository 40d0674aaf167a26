package dev.lockstep.graph.internal.onnx;

import dev.lockstep.internal.Spelling;
import java.util.List;
import java.util.stream.Stream;

/**
 * An input or an output of an ONNX graph. Its first dimension counts the rows, however many.
 *
 * @param rowShape its other dimensions, of which one may be {@link #ANY_LENGTH}
 * @param meaning what it holds, in a few words for the user
 */
public record OnnxPort(String name, OnnxType type, List<Long> rowShape, String meaning) {
  public static final long ANY_LENGTH = -1;

  static final String ROWS = "rows";

  /** With one element for each row. */
  public OnnxPort(String name, OnnxType type, String meaning) {
    this(name, type, List.of(), meaning);
  }

  /** Such as {@code float32 [rows, 3]}. */
  public String signature() {
    Stream<String> sizes =
        rowShape.stream().map(size -> size == ANY_LENGTH ? "any" : size.toString());
    return type + " " + Stream.concat(Stream.of(ROWS), sizes).toList();
  }

  OnnxPort renamed(String other) {
    return new OnnxPort(
        other, type, rowShape, "the column " + Spelling.quote(name) + ": " + meaning);
  }
}
