package dev.lockstep.model.internal.columns;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The registry of column types, by the names that jobs and saved models give them. A type that is
 * not fitted needs nothing else: its reader gets a job's settings as it does the saved ones. One
 * that is fitted also needs a case in the jobs' {@code ColumnSurvey}.
 */
@SuppressWarnings("ImmutableEnumChecker") // The readers hold no state.
public enum ColumnType {
  AUTO,
  NUMERIC(NumericColumn::fromJson, true),
  CATEGORY((name, json) -> new CategoryColumn(name, Vocabulary.fromJson(json)), true),
  MULTI_CATEGORY(BagColumn::fromJson, true),
  DATE(DateColumn::fromJson, true),
  TIME(TimeColumn::fromJson, true),
  TENSOR(TensorColumn::fromJson, true),
  IGNORE;

  /** Null for what only a job can say of a column. */
  private final @Nullable BiFunction<String, Setting, Column> reader;

  private final boolean fitted;

  ColumnType() {
    this(null, true);
  }

  ColumnType(@Nullable BiFunction<String, Setting, Column> reader, boolean fitted) {
    this.reader = reader;
    this.fitted = fitted;
  }

  /** Reads what {@link Column#toJson} wrote. */
  public static Column fromJson(Setting json) {
    String name = json.get("name").text();
    json.get("type")
        .choice(
            Stream.of(values()).filter(type -> type.reader != null).map(Setting::spell).toList());
    return json.get("type").choice(ColumnType.class, AUTO).read(name, json);
  }

  /** Whether a column of this type has choices that follow from the training rows. */
  public boolean isFitted() {
    return fitted;
  }

  public Column read(String name, Setting settings) {
    return requireNonNull(reader).apply(name, settings);
  }

  /** The start of a column's {@link Column#toJson}. */
  ObjectNode json(String name) {
    return Json.object().put("name", name).put("type", Setting.spell(this));
  }
}
