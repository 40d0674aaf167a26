package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.Unreadable.check;
import static java.util.Objects.requireNonNull;

import dev.lockstep.files.internal.parquet.Field.Kind;
import dev.lockstep.model.internal.cells.NumberList;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Puts the cells of a nested field together from its leaves' entries. It is used once. */
final class Assembly {
  private static final String MISFIT = "its parts do not fit together";

  /** A double gives back this many digits, and more could be those of an id. */
  private static final long MOST_DIGITS = 999_999_999_999_999L;

  private final Field field;
  private final List<Entries> leaves;
  private final int[] next;
  private int row;

  /** {@code leaves} are the field's own. */
  Assembly(Field field, List<Entries> leaves) {
    this.field = field;
    this.leaves = leaves;
    next = new int[leaves.size()];
  }

  /** The row that is being put together, from 0. */
  int row() {
    return row;
  }

  Values run(int rows) {
    ValuesBuilder cells = new ValuesBuilder(rows);
    for (int i = 0; i < rows; i++) {
      row = i;
      cells.add(read(field));
      for (int leaf = 0; leaf < next.length; leaf++) {
        Entries entries = leaves.get(leaf);
        int size = entries.values.size();
        check(
            i + 1 < rows
                ? next[leaf] < size && entries.repetitions[next[leaf]] == 0
                : next[leaf] == size,
            MISFIT);
      }
    }
    return cells.build();
  }

  private @Nullable Object read(Field part) {
    int leaf = part.firstLeaf() - field.firstLeaf();
    Entries entries = leaves.get(leaf);
    int definition = entries.definitions[next[leaf]];
    boolean collection = part.kind() == Kind.LIST || part.kind() == Kind.MAP;
    if (definition < part.definition() || (collection && definition == part.definition())) {
      for (int i = 0; i < part.endLeaf() - part.firstLeaf(); i++) {
        next[leaf + i]++;
      }
      return definition < part.definition() ? null : part.kind() == Kind.MAP ? Map.of() : List.of();
    }
    return switch (part.kind()) {
      case LEAF -> element(entries, next[leaf]++);
      case STRUCT -> struct(part);
      case VARIANT -> Variants.cell(struct(part));
      case VECTOR -> vector(part);
      case LIST -> list(part, leaf);
      case MAP -> map(part, leaf);
    };
  }

  private Map<String, @Nullable Object> struct(Field struct) {
    Map<String, @Nullable Object> fields = new LinkedHashMap<>();
    for (Field child : struct.children()) {
      fields.put(child.name(), read(child));
    }
    return fields;
  }

  private List<?> list(Field list, int leaf) {
    NumberList numbers = list.child(0).kind() == Kind.LEAF ? numbers(list, leaf) : null;
    if (numbers != null) {
      return numbers;
    }
    List<@Nullable Object> elements = new ArrayList<>();
    do {
      elements.add(read(list.child(0)));
    } while (goesOn(list, leaf));
    return elements;
  }

  private Map<?, ?> map(Field map, int leaf) {
    Map<@Nullable Object, @Nullable Object> pairs = new LinkedHashMap<>();
    do {
      pairs.put(read(map.child(0).child(0)), read(map.child(0).child(1)));
    } while (goesOn(map, leaf));
    return pairs;
  }

  private boolean goesOn(Field collection, int leaf) {
    Entries entries = leaves.get(leaf);
    return next[leaf] < entries.values.size()
        && entries.repetitions[next[leaf]] == collection.repetition();
  }

  /** Null, with nothing read, unless all the list's elements are numbers that a double holds. */
  private @Nullable NumberList numbers(Field list, int leaf) {
    Entries entries = leaves.get(leaf);
    if (!entries.type.isNumeric() || entries.type.decimals() > Values.MOST_DECIMALS) {
      return null;
    }
    int from = next[leaf];
    int to = endOfRun(entries.repetitions, from + 1, entries.values.size(), list.repetition());
    int code = entries.type.code();
    if (endOfRun(entries.definitions, from, to, list.child(0).definition()) < to) {
      return null;
    }
    double[] numbers = new double[to - from];
    if (Values.scaleOf(code) < 0) {
      copyFloating(entries.values, from, numbers);
    } else if (!copyDecimals(entries.values, from, code, numbers)) {
      return null;
    }
    next[leaf] = to;
    return NumberList.of(code, numbers);
  }

  private static int endOfRun(byte[] levels, int from, int end, int level) {
    int at = from;
    while (at < end && levels[at] == level) {
      at++;
    }
    return at;
  }

  private static void copyFloating(Values values, int from, double[] into) {
    for (int i = 0; i < into.length; i++) {
      into[i] = Double.longBitsToDouble(values.bits(from + i));
    }
  }

  private static boolean copyDecimals(Values values, int from, int code, double[] into) {
    for (int i = 0; i < into.length; i++) {
      long digits = values.bits(from + i);
      if (values.code(from + i) != code || digits > MOST_DIGITS || digits < -MOST_DIGITS) {
        return false;
      }
      into[i] = (double) digits;
    }
    double unit = Math.pow(10, Values.scaleOf(code));
    for (int i = 0; unit > 1 && i < into.length; i++) {
      into[i] /= unit;
    }
    return true;
  }

  /** Its type is 0 if it is sparse, and 1 if it is dense. */
  private NumberList vector(Field vector) {
    Object type = read(vector.child(0));
    Object size = read(vector.child(1));
    Object indices = read(vector.child(2));
    double[] values = doubles(read(vector.child(3)));
    if (!Long.valueOf(0).equals(type)) {
      return NumberList.dense(values);
    }
    double[] places = doubles(indices);
    check(size instanceof Long && places.length == values.length, MISFIT);
    long length = (Long) requireNonNull(size);
    if (length < 0 || length > LeafBatch.MOST_ENTRIES) {
      throw new Unreadable(
          "a vector has " + length + " elements, and the limit is " + LeafBatch.MOST_ENTRIES);
    }
    int[] positions = new int[places.length];
    for (int i = 0; i < positions.length; i++) {
      positions[i] = (int) places[i];
      check(
          positions[i] > (i == 0 ? -1 : positions[i - 1]) && positions[i] < length,
          "a sparse vector's indices do not ascend within its size");
    }
    return NumberList.sparse((int) length, positions, values);
  }

  private static double[] doubles(@Nullable Object list) {
    if (list instanceof NumberList numbers) {
      double[] values = new double[numbers.size()];
      numbers.forEachNonZero((position, value) -> values[position] = value);
      return values;
    }
    check(List.of().equals(list), "a vector lacks values");
    return new double[0];
  }

  private static Object element(Entries entries, int at) {
    Object cell = entries.values.cell(at);
    if (cell == null) {
      // Within a cell, NaN is not taken for a missing value.
      return Double.NaN;
    } else if (entries.type.meaning() == LeafType.Meaning.DECIMAL && entries.type.decimals() > 0) {
      BigDecimal exact = cell instanceof Long whole ? BigDecimal.valueOf(whole) : (BigDecimal) cell;
      return exact.setScale(entries.type.decimals());
    }
    return Times.nested(cell);
  }
}
