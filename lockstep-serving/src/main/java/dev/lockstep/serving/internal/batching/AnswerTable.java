package dev.lockstep.serving.internal.batching;

import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/**
 * The answers for a query's rows. Its model declares the fields, and one thread at a time fills
 * them.
 */
public final class AnswerTable {
  /**
   * A column of the answers.
   *
   * @param type String, Long or Double
   * @param longest 0 for single values, and else the most that a row's list has
   */
  public record Field(String name, Class<?> type, int longest) {}

  /** As the model has understood it. */
  final AnswerRequest request;

  private final List<Field> fields = new ArrayList<>();
  private final List<ValuesBuilder> cells = new ArrayList<>();

  AnswerTable(AnswerRequest request) {
    this.request = request;
  }

  public List<Field> fields() {
    return fields;
  }

  /** The cells of each of the {@link #fields}, once all rows have been answered. */
  public List<Values> columns() {
    List<Values> columns = new ArrayList<>(cells.size());
    cells.forEach(column -> columns.add(column.build()));
    return columns;
  }

  /** Where each field's next cells go. */
  Iterator<ValuesBuilder> cells() {
    return cells.iterator();
  }

  void declare(String name, Class<?> type) {
    declareList(name, type, 0);
  }

  void declareList(String name, Class<?> type, int longest) {
    fields.add(new Field(name, type, longest));
    cells.add(new ValuesBuilder(1));
  }
}
