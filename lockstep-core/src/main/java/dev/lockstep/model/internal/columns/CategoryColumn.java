package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.model.internal.cells.Values;
import java.util.BitSet;
import java.util.List;

/** One of many values, as an id for an embedding. */
public record CategoryColumn(String name, Vocabulary vocabulary) implements Categorical {
  @Override
  public Column with(Vocabulary other) {
    return new CategoryColumn(name, other);
  }

  @Override
  public Role role() {
    return Role.CATEGORY;
  }

  @Override
  public int width() {
    return 1;
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    Values coded = values.coded();
    int dictionarySize = coded.dictionary().size();
    // By code, from that of the missing value on: one more than the id, or 0 until it is looked up.
    // Threads that race here store the same value.
    int[] ids = coded.dictionary().derived(vocabulary, () -> new int[dictionarySize + 1]);
    long[] zeros = new long[coded.size() / Long.SIZE + 1];
    for (int row = 0; (row = putKnown(coded, ids, row, out, zeros)) < coded.size(); ) {
      ids[coded.code(row) - Values.MISSING] = vocabulary.idOf(coded.cell(row)) + 1;
    }
    if (vocabulary.isUnseen(0)) {
      out.note(BitSet.valueOf(zeros), CellIssue.UNSEEN);
    }
  }

  /**
   * Writes ids from a row on, and returns the first row whose cell is still to be looked up. It
   * sets a bit of {@code zeros} for each row that has a value, and the id 0.
   */
  private static int putKnown(Values values, int[] ids, int from, ColumnOutput out, long[] zeros) {
    int row = from;
    for (; row < values.size(); row++) {
      int code = values.code(row);
      int id = ids[code - Values.MISSING] - 1;
      if (id < 0) {
        break;
      }
      out.putInt(row, id);
      zeros[row >>> 6] |= (long) (((id - 1) & ~code) >>> 31) << row;
    }
    return row;
  }

  @Override
  public List<TypicalValue> typicalValues() {
    return vocabulary.typicalValues();
  }

  @Override
  public String summary() {
    return "category, " + vocabulary;
  }

  @Override
  public ObjectNode toJson() {
    return vocabulary.addTo(ColumnType.CATEGORY.json(name));
  }
}
