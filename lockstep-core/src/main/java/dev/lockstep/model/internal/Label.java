package dev.lockstep.model.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Setting;
import dev.lockstep.tensor.DType;
import java.nio.ByteBuffer;

/** Turns raw labels into what the loss takes. Fitted on training rows, and then immutable. */
public sealed interface Label permits ClassLabel, NumberLabel {
  String name();

  Task task();

  DType type();

  /** How many outputs a ready-made model needs. */
  int outputs();

  void encode(Object cell, ByteBuffer out);

  /** A few words for the user. */
  String summary();

  ObjectNode toJson();

  static Label fromJson(Setting json) {
    String name = json.get("name").text();
    Task task = Task.read(json.get("task"));
    return task == Task.REGRESSION
        ? NumberLabel.fromJson(name, json)
        : ClassLabel.fromJson(name, task, json);
  }
}
