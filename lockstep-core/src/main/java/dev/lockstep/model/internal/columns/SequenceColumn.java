package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Values;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A history of the values of a category, as the ids of the latest {@code width}, oldest first and
 * padded with -1.
 *
 * @param target the name of that category
 * @param vocabulary the target's. It is not saved a second time: {@link Features} sets it.
 */
public record SequenceColumn(
    String name, String target, Vocabulary vocabulary, String separator, int width)
    implements Column {
  /** One that is yet to get its target's vocabulary. */
  public SequenceColumn(String name, String target, String separator, int width) {
    this(name, target, Vocabulary.of(List.of()), separator, width);
  }

  static SequenceColumn fromJson(String name, Setting json) {
    int width = json.get("max_length").atMost(BagColumn.LONGEST).count(1);
    return new SequenceColumn(name, json.get("of").text(), json.get("separator").text(), width);
  }

  /** The last items of a history, and at most so many. */
  public static List<Object> latest(List<Object> items, int most) {
    return items.subList(Math.max(0, items.size() - most), items.size());
  }

  /** With the vocabulary of its target, which must be among these. */
  SequenceColumn among(List<Column> columns) {
    for (Column column : columns) {
      if (column instanceof CategoryColumn category && category.name().equals(target)) {
        return new SequenceColumn(name, target, category.vocabulary(), separator, width);
      }
    }
    throw new BadInputException(
        "column %s is a sequence of %s, which is no category of the model"
            .formatted(Spelling.quote(name), Spelling.quote(target)));
  }

  @Override
  public Role role() {
    return Role.SEQUENCE;
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    out.encodeCells(values, (cell, ids) -> encode(cell, ids, out));
  }

  private void encode(@Nullable Object cell, ByteBuffer ids, ColumnOutput out) {
    List<Object> items = cell == null ? List.of() : BagColumn.values(cell, separator);
    BagColumn.putIds(latest(items, width), vocabulary, width, ids, out);
    if (items.size() > width) {
      out.note(CellIssue.LONG_HISTORY);
    }
  }

  @Override
  public List<TypicalValue> typicalValues() {
    return TypicalValue.only(null);
  }

  @Override
  public String summary() {
    return "sequence of " + Spelling.quote(target) + ", the latest " + width + " a row";
  }

  @Override
  public ObjectNode toJson() {
    return ColumnType.SEQUENCE
        .json(name)
        .put("of", target)
        .put("separator", separator)
        .put("max_length", width);
  }
}
