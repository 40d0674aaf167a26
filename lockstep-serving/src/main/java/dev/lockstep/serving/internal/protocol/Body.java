package dev.lockstep.serving.internal.protocol;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * What a request or a response carries.
 *
 * @param type its Content-Type; empty if a request has none
 * @param jsonBytes how many of the bytes are JSON, where binary tensors follow; else -1
 */
public record Body(String type, ByteBuffer bytes, int jsonBytes) {
  static final String JSON = "application/json";

  public static Body text(String text) {
    return new Body("text/plain; charset=utf-8", StandardCharsets.UTF_8.encode(text), -1);
  }

  static Body json(JsonNode tree) {
    return new Body(JSON, StandardCharsets.UTF_8.encode(tree + "\n"), -1);
  }
}
