package dev.lockstep.files.internal.parquet;

import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.flatbuf.Duration;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.Type;
import org.jspecify.annotations.Nullable;

/**
 * Parquet has no type for a duration. pandas, Polars and R write a count, whose unit is only in
 * Arrow's note in the footer, and differs from one of their versions to the next.
 */
final class DurationValues {
  private DurationValues() {}

  /** By leaf, how many of a count's digits are fractions of a second. */
  static Map<Integer, Integer> decimals(@Nullable String arrowNote, List<Field> fields) {
    Map<Integer, Integer> decimals = new HashMap<>();
    if (arrowNote != null) {
      try {
        ByteBuffer bytes = ByteBuffer.wrap(Base64.getMimeDecoder().decode(arrowNote));
        // A length comes first, and since Arrow 0.15 a marker before that.
        bytes.position(bytes.getInt(0) == -1 ? 2 * Integer.BYTES : Integer.BYTES);
        var schema = new org.apache.arrow.flatbuf.Schema();
        Message.getRootAsMessage(bytes).header(schema);
        for (int i = 0; i < Math.min(fields.size(), schema.fieldsLength()); i++) {
          find(schema.fields(i), fields.get(i), decimals);
        }
      } catch (RuntimeException e) {
        throw Unreadable.damaged("Arrow's note in its footer does not decode", e);
      }
    }
    return decimals;
  }

  private static void find(
      org.apache.arrow.flatbuf.Field noted, Field field, Map<Integer, Integer> decimals) {
    if (noted.typeType() == Type.Duration && field.kind() == Field.Kind.LEAF) {
      Duration duration = new Duration();
      noted.type(duration);
      decimals.put(field.firstLeaf(), List.of(0, 3, 6, 9).get(duration.unit()));
    }
    for (int i = 0; i < Math.min(field.children().size(), noted.childrenLength()); i++) {
      find(noted.children(i), field.child(i), decimals);
    }
  }
}
