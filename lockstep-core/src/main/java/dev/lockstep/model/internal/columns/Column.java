package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.tensor.DType;
import java.util.List;

/**
 * Turns one column's raw values into numbers. Fitted on training rows, and then immutable. Each
 * class has a line in {@link ColumnType}.
 */
public interface Column {
  /** What a model is to do with a column's elements, and so which of its inputs they go into. */
  enum Role {
    /** Quantities, side by side with those of the other such columns. */
    NUMBERS("numbers", false),
    /** Quantities to embed by their {@link Bins}, side by side with the other such columns'. */
    BINNED("binned", false),
    /** One id to look up, side by side with those of the other such columns. */
    CATEGORY("categories", true),
    /** Ids to look up and pool, padded with -1, in an input of their own. */
    BAG("bag.", true),
    /** Ids of another column's table, oldest first and padded with -1, in an input of their own. */
    SEQUENCE("sequence.", true),
    /** The ids of a text's n-grams or tokens, padded with -1, in an input of their own. */
    TEXT("text.", true),
    /** Quantities with a shape, in an input of their own. */
    TENSOR("tensor.", false),
    /** A picture's pixels, in an input of their own. */
    IMAGE("image.", false);

    /** The name of the input, or what comes before the column's name in it. */
    public final String input;

    public final boolean holdsIds;

    Role(String input, boolean holdsIds) {
      this.input = input;
      this.holdsIds = holdsIds;
    }
  }

  String name();

  Role role();

  /** How many elements it adds to each row of its {@link #input}. */
  int width();

  /** Writes its elements of each row. A {@link BadCell} that it throws says which row. */
  void encode(Values values, ColumnOutput out);

  /**
   * What a row's own value is compared with, to tell its effect: the median, say. Each costs a pass
   * through the model. A missing value will do only where it is encoded as the middle.
   */
  List<TypicalValue> typicalValues();

  /** A few words for the user. */
  String summary();

  ObjectNode toJson();

  /**
   * For a model that goes on training: if this column was saved with no {@link Range}, it takes
   * that of the same column as the later rows have fitted it.
   */
  default Column boundedLike(Column later) {
    return this;
  }

  /** The input of the model that this column fills, alone or beside others. */
  default String input() {
    return role().input.endsWith(".") ? role().input + name() : role().input;
  }

  /** How its elements are stored. */
  default DType type() {
    return role().holdsIds ? DType.INT32 : DType.FLOAT32;
  }
}
