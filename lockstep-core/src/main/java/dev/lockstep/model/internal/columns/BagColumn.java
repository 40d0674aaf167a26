package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Numeral;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.tensor.DType;
import java.util.List;

/** Several categories in one cell, as the ids of the first {@code width}, padded with -1. */
public record BagColumn(String name, Vocabulary vocabulary, String separator, int width)
    implements Column, Categorical {
  /** Every row is padded to the width. */
  public static final int LONGEST = 1 << 16;

  /** The values of a list, or of text with a separator, without the blank ones. */
  public static List<Object> values(Object cell, String separator) {
    List<?> elements = Cells.elements(cell);
    if (elements == null) {
      elements =
          cell instanceof String || cell instanceof Numeral
              ? List.of(
                  org.apache.commons.lang3.StringUtils.splitByWholeSeparator(
                      cell.toString(), separator))
              : List.of(cell);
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
  public String input() {
    return "bag." + name;
  }

  @Override
  public DType type() {
    return DType.INT32;
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    out.encodeCells(
        values,
        (cell, ids) -> {
          List<Object> each = cell == null ? List.of() : values(cell, separator);
          for (int i = 0; i < width; i++) {
            int id = i < each.size() ? vocabulary.idOf(each.get(i)) : -1;
            ids.putInt(id);
            if (vocabulary.isUnseen(id)) {
              out.note(CellIssue.UNSEEN);
            }
          }
          if (each.size() > width) {
            out.note(CellIssue.TOO_LONG);
          }
        });
  }

  @Override
  public String summary() {
    return "multi_category, " + vocabulary + ", up to " + width + " a row";
  }

  @Override
  public ObjectNode toJson() {
    return vocabulary.addTo(
        Column.json(name, "multi_category").put("separator", separator).put("max_length", width));
  }
}
