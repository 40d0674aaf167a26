package dev.lockstep.model.internal.columns;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The registry of column types, by the names that jobs and saved models give them. Each also needs
 * a case in the jobs' {@code ColumnSurvey}.
 */
@SuppressWarnings("ImmutableEnumChecker") // The readers hold no state.
public enum ColumnType {
  AUTO,
  NUMERIC(NumericColumn::fromJson),
  CATEGORY((name, json) -> new CategoryColumn(name, Vocabulary.fromJson(json))),
  MULTI_CATEGORY(BagColumn::fromJson),
  SEQUENCE(SequenceColumn::fromJson),
  TEXT(
      (name, json) ->
          json.has(TokenColumn.ENCODER)
              ? TokenColumn.fromJson(name, json)
              : NGramColumn.fromJson(name, json)),
  DATE(DateColumn::fromJson),
  TIME(TimeColumn::fromJson),
  TENSOR(TensorColumn::fromJson),
  IMAGE(ImageColumn::fromJson),
  IGNORE;

  /** Null for what only a job can say of a column. */
  private final @Nullable BiFunction<String, Setting, Column> reader;

  ColumnType() {
    this(null);
  }

  ColumnType(@Nullable BiFunction<String, Setting, Column> reader) {
    this.reader = reader;
  }

  /** Reads what {@link Column#toJson} wrote. */
  public static Column fromJson(Setting json) {
    String name = json.get("name").text();
    json.get("type")
        .choice(
            Stream.of(values()).filter(type -> type.reader != null).map(Setting::spell).toList());
    return requireNonNull(json.get("type").choice(ColumnType.class, AUTO).reader).apply(name, json);
  }

  /** The start of a column's {@link Column#toJson}. */
  ObjectNode json(String name) {
    return Json.object().put("name", name).put("type", Setting.spell(this));
  }
}
