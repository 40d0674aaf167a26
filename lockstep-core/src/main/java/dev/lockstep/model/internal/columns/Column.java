package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.tensor.DType;
import java.util.List;

/** Turns one column's raw values into numbers. Fitted on training rows, and then immutable. */
public sealed interface Column
    permits NumericColumn, DateColumn, TimeColumn, CategoryColumn, BagColumn, TensorColumn {
  /** The model's input that all numeric features go into, side by side. */
  String NUMBERS = "numbers";

  /** The model's input that all categories' ids go into, side by side. */
  String CATEGORIES = "categories";

  String name();

  /** The input of the model that this column fills, alone or beside others. */
  String input();

  DType type();

  /** How many elements it adds to each row of that input. */
  int width();

  /** Writes its elements of each row. A {@link BadCell} that it throws says which row. */
  void encode(Values values, ColumnOutput out);

  /** A few words for the user. */
  String summary();

  ObjectNode toJson();

  static Column fromJson(Setting json) {
    String name = json.get("name").text();
    return switch (json.get("type")
        .choice(List.of("numeric", "date", "time", "category", "multi_category", "tensor"))) {
      case "numeric" -> new NumericColumn(name, Scale.fromJson(json), json.get("log").flag(false));
      case "date" -> DateColumn.fromJson(name, json);
      case "time" -> new TimeColumn(name);
      case "category" -> new CategoryColumn(name, Vocabulary.fromJson(json));
      case "multi_category" ->
          new BagColumn(
              name,
              Vocabulary.fromJson(json),
              json.get("separator").text(),
              json.get("max_length").atMost(BagColumn.LONGEST).count(1));
      default -> TensorColumn.fromJson(name, json);
    };
  }

  static ObjectNode json(String name, String type) {
    return Json.object().put("name", name).put("type", type);
  }
}
