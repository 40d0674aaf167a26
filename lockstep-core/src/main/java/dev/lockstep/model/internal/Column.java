package dev.lockstep.model.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.tensor.DType;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns one column's raw values into numbers. Fitted on training rows, and then immutable. */
public sealed interface Column permits NumericColumn, TensorColumn {
  /** The model's input that all numeric features go into, side by side. */
  String NUMBERS = "numbers";

  String name();

  /** The input of the model that this column fills, alone or beside others. */
  String input();

  DType type();

  /** How many elements it adds to each row of that input. */
  int width();

  /** Appends this column's elements of one row. */
  void encode(@Nullable Object cell, ByteBuffer out);

  /** A few words for the user. */
  String summary();

  ObjectNode toJson();

  static Column fromJson(Setting json) {
    String name = json.get("name").text();
    return switch (json.get("type").choice(List.of("numeric", "tensor"))) {
      case "numeric" -> NumericColumn.fromJson(name, json);
      default -> TensorColumn.fromJson(name, json);
    };
  }

  static ObjectNode json(String name, String type) {
    return Json.object().put("name", name).put("type", type);
  }
}
