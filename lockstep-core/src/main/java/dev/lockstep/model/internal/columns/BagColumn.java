package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Numeral;
import dev.lockstep.model.internal.cells.Values;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Several categories in one cell, as the ids of the first {@code width}, padded with -1. */
public record BagColumn(String name, Vocabulary vocabulary, String separator, int width)
    implements Categorical {
  /** Every row is padded to the width. */
  public static final int LONGEST = 1 << 16;

  static BagColumn fromJson(String name, Setting json) {
    int width = json.get("max_length").atMost(LONGEST).count(1);
    return new BagColumn(name, Vocabulary.fromJson(json), json.get("separator").text(), width);
  }

  /** The values of a list, or of text with a separator, without the blank ones. */
  public static List<Object> values(Object cell, String separator) {
    List<?> elements = Cells.elements(cell);
    if (elements == null && (cell instanceof String || cell instanceof Numeral)) {
      elements = List.of(StringUtils.splitByWholeSeparator(cell.toString(), separator));
    } else if (elements == null) {
      elements = List.of(cell);
    }
    return elements.stream()
        .filter(each -> each != null && !Cells.text(each).isEmpty())
        .map(Object.class::cast)
        .toList();
  }

  @Override
  public Column with(Vocabulary other) {
    return new BagColumn(name, other, separator, width);
  }

  @Override
  public Role role() {
    return Role.BAG;
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    out.encodeCells(values, (cell, ids) -> encode(cell, ids, out));
  }

  private void encode(@Nullable Object cell, ByteBuffer ids, ColumnOutput out) {
    List<Object> each = cell == null ? List.of() : values(cell, separator);
    putIds(each, vocabulary, width, ids, out);
    if (each.size() > width) {
      out.note(CellIssue.TOO_LONG);
    }
  }

  /** Appends the ids of the first {@code width} values, padded with -1. */
  static void putIds(
      List<Object> each, Vocabulary vocabulary, int width, ByteBuffer ids, ColumnOutput out) {
    for (int i = 0; i < width; i++) {
      int id = i < each.size() ? vocabulary.idOf(each.get(i)) : -1;
      ids.putInt(id);
      if (vocabulary.isUnseen(id)) {
        out.note(CellIssue.UNSEEN);
      }
    }
  }

  @Override
  public List<TypicalValue> typicalValues() {
    return TypicalValue.only(null);
  }

  @Override
  public String summary() {
    return "multi_category, " + vocabulary + ", up to " + width + " a row";
  }

  @Override
  public ObjectNode toJson() {
    return vocabulary.addTo(
        ColumnType.MULTI_CATEGORY.json(name).put("separator", separator).put("max_length", width));
  }
}
