package dev.lockstep.model.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.tensor.DType;

/** One of many values, as an id for an embedding. */
public record CategoryColumn(String name, Vocabulary vocabulary) implements Column, Categorical {
  @Override
  public Column with(Vocabulary other) {
    return new CategoryColumn(name, other);
  }

  @Override
  public String input() {
    return CATEGORIES;
  }

  @Override
  public DType type() {
    return DType.INT32;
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
    for (int row = 0; row < coded.size(); row++) {
      int slot = coded.code(row) - Values.MISSING;
      int id = ids[slot] - 1;
      if (id < 0) {
        id = vocabulary.idOf(coded.cell(row));
        ids[slot] = id + 1;
      }
      out.putInt(row, id);
      if (slot > 0 && vocabulary.isUnseen(id)) {
        out.note(row, Oddity.UNSEEN);
      }
    }
  }

  @Override
  public String summary() {
    return "category, " + vocabulary;
  }

  @Override
  public ObjectNode toJson() {
    return vocabulary.addTo(Column.json(name, "category"));
  }
}
