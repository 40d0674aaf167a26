package dev.lockstep.model.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.tensor.DType;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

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
  public boolean encode(@Nullable Object cell, ByteBuffer out) {
    return vocabulary.encode(cell, out);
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
