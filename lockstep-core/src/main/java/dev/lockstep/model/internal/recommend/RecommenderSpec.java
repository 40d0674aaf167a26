package dev.lockstep.model.internal.recommend;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.columns.Features;
import org.jspecify.annotations.Nullable;

/**
 * All that a recommender's network is rebuilt from.
 *
 * @param users the fitted columns that describe a user, if it reads any
 * @param items likewise for an item
 */
public record RecommenderSpec(
    RecommenderSizes sizes,
    Catalogue catalogue,
    @Nullable Features users,
    @Nullable Features items) {
  /** A job's {@code task}, and that of its {@code model.json}. */
  public static final String TASK = "next_item";

  public static boolean isIn(JsonNode jobOrDescription) {
    return jobOrDescription.path("task").asText().equals(TASK);
  }

  /** Reads a {@code model.json}, or what {@link #toJson} wrote with the model's {@code sizes}. */
  public static RecommenderSpec fromJson(RecommenderSizes sizes, JsonNode json, Setting root) {
    return new RecommenderSpec(
        sizes,
        root.get("items").checked(() -> Catalogue.fromJson(json.path("items"))),
        features(root.get("user_columns")),
        features(root.get("item_columns")));
  }

  public ObjectNode toJson() {
    ObjectNode json = Json.object().put("task", TASK);
    json.set("user_columns", users == null ? null : users.toJson());
    json.set("item_columns", items == null ? null : items.toJson());
    return json.set("items", catalogue.toJson());
  }

  public RecommenderSpec with(RecommenderSizes other) {
    return new RecommenderSpec(other, catalogue, users, items);
  }

  private static @Nullable Features features(Setting columns) {
    return columns.isPresent() ? columns.checked(() -> Features.fromJson(columns)) : null;
  }
}
