package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.Unreadable.check;
import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.parquet.variant.Variant;
import org.jspecify.annotations.Nullable;

/**
 * Turns one variant, whose parts may be shredded into typed fields, into maps, lists and values.
 */
final class Variants {
  private static final int MOST_LEVELS = 100;

  private final byte[] metadata;

  /** Values could overlap, and so be far more than their bytes. */
  private long valuesLeft;

  private Variants(byte[] metadata) {
    this.metadata = metadata;
  }

  /** From the struct that stores it, with its byte strings in hexadecimal. */
  static @Nullable Object cell(Map<String, @Nullable Object> stored) {
    return new Variants(bytes(requireNonNull(stored.get("metadata")))).merged(stored);
  }

  private @Nullable Object merged(@Nullable Object stored) {
    if (!(stored instanceof Map<?, ?> parts)) {
      return null;
    }
    Object typed = parts.get("typed_value");
    Object encoded = parts.get("value");
    Object rest = null;
    if (encoded != null) {
      byte[] value = bytes(encoded);
      valuesLeft = value.length;
      rest = decoded(new Variant(value, metadata), 0);
    }
    if (typed instanceof Map<?, ?> fields) {
      Map<Object, @Nullable Object> object = new TreeMap<>();
      if (rest instanceof Map<?, ?> others) {
        object.putAll(others);
      }
      fields.forEach(
          (key, field) -> {
            if (field instanceof Map<?, ?> own && own.values().stream().anyMatch(v -> v != null)) {
              object.put(key, merged(field));
            }
          });
      return object;
    } else if (typed instanceof List<?> elements) {
      return elements.stream().map(this::merged).toList();
    }
    return typed == null ? rest : typed;
  }

  private @Nullable Object decoded(Variant value, int depth) {
    check(valuesLeft-- > 0, "a variant's values overlap");
    if (depth > MOST_LEVELS) {
      throw new Unreadable("a variant is nested more than " + MOST_LEVELS + " deep");
    }
    return switch (value.getType()) {
      case OBJECT -> {
        Map<String, @Nullable Object> object = new TreeMap<>();
        for (int i = 0; i < value.numObjectElements(); i++) {
          Variant.ObjectField field = value.getFieldAtIndex(i);
          object.put(field.key, decoded(field.value, depth + 1));
        }
        yield object;
      }
      case ARRAY -> {
        List<@Nullable Object> array = new ArrayList<>();
        for (int i = 0; i < value.numArrayElements(); i++) {
          array.add(decoded(value.getElementAtIndex(i), depth + 1));
        }
        yield array;
      }
      case NULL -> null;
      case BOOLEAN -> value.getBoolean();
      case BYTE, SHORT, INT, LONG -> value.getLong();
      case FLOAT -> value.getFloat();
      case DOUBLE -> value.getDouble();
      case DECIMAL4, DECIMAL8, DECIMAL16 -> value.getDecimal();
      case STRING -> value.getString();
      case UUID -> value.getUUID();
      case BINARY -> hex(value.getBinary());
      case DATE -> LocalDate.ofEpochDay(value.getInt());
      case TIME -> LocalTime.MIDNIGHT.plus(value.getLong(), ChronoUnit.MICROS);
      case TIMESTAMP_TZ -> timestamp(value, LeafType.Meaning.INSTANT, 6);
      case TIMESTAMP_NTZ -> timestamp(value, LeafType.Meaning.DATE_TIME, 6);
      case TIMESTAMP_NANOS_TZ -> timestamp(value, LeafType.Meaning.INSTANT, 9);
      case TIMESTAMP_NANOS_NTZ -> timestamp(value, LeafType.Meaning.DATE_TIME, 9);
    };
  }

  private static Object timestamp(Variant value, LeafType.Meaning meaning, int decimals) {
    return Times.nested(Times.timestamp(value.getLong(), LeafType.of(meaning, decimals)));
  }

  private static byte[] bytes(Object hex) {
    return HexFormat.of().parseHex((String) hex);
  }

  private static String hex(ByteBuffer value) {
    byte[] bytes = new byte[value.remaining()];
    value.get(bytes);
    return HexFormat.of().formatHex(bytes);
  }
}
