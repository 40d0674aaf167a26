package dev.lockstep.internal;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** The one JSON mapper. It refuses repeated keys and deep nesting. */
public final class Json {
  public static final ObjectMapper MAPPER =
      new ObjectMapper(
          JsonFactory.builder()
              .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
              .streamReadConstraints(StreamReadConstraints.builder().maxNestingDepth(64).build())
              .build());

  private Json() {}

  /** JSON has no NaN, so an undefined value becomes null. */
  public static void putNumbers(ObjectNode object, Map<String, Double> values) {
    values.forEach((name, value) -> object.put(name, Double.isFinite(value) ? value : null));
  }

  /** Reads back what {@link #putNumbers} wrote. Whatever is no number becomes NaN. */
  public static Map<String, Double> numbers(JsonNode object) {
    Map<String, Double> values = new LinkedHashMap<>();
    object.forEachEntry(
        (name, value) -> values.put(name, value.isNumber() ? value.asDouble() : Double.NaN));
    return Collections.unmodifiableMap(values);
  }

  /** For text that Lockstep wrote. */
  public static JsonNode parse(String text) {
    try {
      return MAPPER.readTree(text);
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(e);
    }
  }

  public static ObjectNode object() {
    return MAPPER.createObjectNode();
  }
}
