package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.graph.internal.Aten;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Decimals;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.NumberList;
import dev.lockstep.model.internal.cells.Numeral;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A list of numbers, given a shape, perhaps standardised, and multiplied by a scale.
 *
 * @param standard null to leave the elements as they are
 * @param type how staged rows are stored: UINT8 where the file has bytes, and otherwise FLOAT32
 * @param pairs 0, or how many positions and values a staged row is stored as, zeros left out
 */
public record TensorColumn(
    String name,
    List<Long> shape,
    double scale,
    @Nullable ElementScales standard,
    DType type,
    int pairs)
    implements ShapedColumn {
  /** Up to here a float32 holds every position. */
  private static final long MOST_ELEMENTS = 1 << 24;

  public TensorColumn(String name, List<Long> shape, double scale) {
    this(name, shape, scale, null, DType.FLOAT32, 0);
  }

  public TensorColumn {
    Require.that(!shape.isEmpty(), "a tensor's shape cannot be empty");
    double elements = shape.stream().mapToDouble(size -> size).reduce(1, (a, b) -> a * b);
    Require.that(
        elements >= 1 && elements <= MOST_ELEMENTS,
        "the shape " + shape + " must have from 1 to " + MOST_ELEMENTS + " elements");
    Require.that(
        standard == null || standard.size() == elements,
        "the shape " + shape + " needs a mean and a deviation for each element");
  }

  static TensorColumn fromJson(String name, Setting json) {
    List<Long> shape = Arrays.stream(json.get("shape").require().counts(1)).boxed().toList();
    return new TensorColumn(name, shape, json.get("scale").number())
        .standardisedBy(json.has("mean") ? ElementScales.fromJson(json) : null);
  }

  public TensorColumn standardisedBy(@Nullable ElementScales scales) {
    return new TensorColumn(name, shape, scale, scales, type, pairs);
  }

  /** The elements of a list, or of text with spaces or commas between its numbers. */
  public static @Nullable List<?> values(Object cell) {
    List<?> elements = Cells.elements(cell);
    return elements == null && (cell instanceof String || cell instanceof Numeral)
        ? List.of(Cells.text(cell).split("[\\s,;]+", -1))
        : elements;
  }

  /** The shape that a cell's own nesting gives. */
  public static List<Long> shapeOf(Object cell) {
    List<Long> shape = new ArrayList<>();
    for (List<?> level = values(cell); level != null; ) {
      shape.add((long) level.size());
      level = level.isEmpty() || level.get(0) == null ? null : Cells.elements(level.get(0));
    }
    return shape;
  }

  public TensorColumn storedAsBytes() {
    return new TensorColumn(name, shape, scale, standard, DType.UINT8, 0);
  }

  /** The smallest form for {@link NumberList}s with so many non-zeros at most, all bytes or not. */
  public TensorColumn storedFor(int nonZeros, boolean bytes) {
    TensorColumn dense = bytes ? storedAsBytes() : this;
    int slots = Math.max(1, nonZeros);
    // Spreading pairs out again takes time, so they must save at least half.
    return 4L * Float.BYTES * slots <= (long) elements() * dense.type.bytes()
        ? new TensorColumn(name, shape, scale, standard, DType.FLOAT32, slots)
        : dense;
  }

  @Override
  public Role role() {
    return Role.TENSOR;
  }

  @Override
  public int width() {
    return pairs > 0 ? 2 * pairs : elements();
  }

  public int elements() {
    return (int) shape.stream().mapToLong(size -> size).reduce(1, (a, b) -> a * b);
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    out.encodeCells(
        values,
        (cell, bytes) -> {
          int start = bytes.position();
          encode(cell, bytes);
          if (standard != null && leavesRange(standard, bytes, start)) {
            out.note(CellIssue.OUT_OF_RANGE);
          }
        });
  }

  /** Of the row that has just been stored. Zeros that are left out of it are not looked at. */
  private boolean leavesRange(ElementScales scales, ByteBuffer row, int start) {
    for (int i = 0; i < (pairs > 0 ? pairs : scales.size()); i++) {
      int at = start + i * type.bytes() * (pairs > 0 ? 2 : 1);
      float first = type == DType.UINT8 ? Byte.toUnsignedInt(row.get(at)) : row.getFloat(at);
      float value = pairs > 0 ? row.getFloat(at + Float.BYTES) : first;
      if ((pairs == 0 || value != 0) && scales.isOutside(pairs > 0 ? (int) first : i, value)) {
        return true;
      }
    }
    return false;
  }

  @Override
  public Column boundedLike(Column later) {
    ElementScales now = ((TensorColumn) later).standard;
    return standard == null || now == null ? this : standardisedBy(standard.boundedLike(now));
  }

  private void encode(@Nullable Object cell, ByteBuffer out) {
    List<?> values = cell == null ? null : values(cell);
    if (values == null) {
      String problem =
          cell == null
              ? "the value is missing"
              : Spelling.quote(Cells.text(cell)) + " is not a list";
      throw new BadCell(name, problem + ", but a tensor of shape " + shape + " is needed");
    }
    long count = values instanceof NumberList ? values.size() : put(values, out, width());
    if (count != elements()) {
      throw new BadCell(
          name, "it has " + count + " values, but the shape " + shape + " needs " + elements());
    }
    if (values instanceof NumberList numbers) {
      put(numbers, out);
    }
  }

  @Override
  public Tensor finish(Tensor stored) {
    Tensor values =
        pairs > 0 ? spread(stored.reshape(stored.size(0), pairs, 2)) : stored.to(DType.FLOAT32);
    values = standard == null ? values : standard.apply(values);
    return (scale == 1 ? values : values.mulInPlace(scale)).reshape(shapeOfRows(stored.size(0)));
  }

  @Override
  public Value finish(Value stored) {
    long rows = stored.size(0);
    Value values = stored;
    if (pairs > 0) {
      List<Value> parts = stored.reshape(rows, pairs, 2).unbind(2);
      Value zeros = stored.graph().constant(0).expand(rows, elements());
      values = Aten.like("scatter_add.out", zeros, 1, parts.get(0).to(DType.INT64), parts.get(1));
    }
    values = standard == null ? values : standard.apply(values.to(DType.FLOAT32));
    return values.scaled(scale).reshape(shapeOfRows(rows));
  }

  @Override
  public List<TypicalValue> typicalValues() {
    return TypicalValue.only(
        standard == null ? Collections.nCopies(elements(), 0f) : standard.means());
  }

  @Override
  public String summary() {
    return "tensor "
        + shape
        + (standard == null ? "" : ", standardised")
        + (scale == 1 ? "" : ", times " + Decimals.brief(scale));
  }

  @Override
  public ObjectNode toJson() {
    ObjectNode json = ColumnType.TENSOR.json(name);
    shape.forEach(json.putArray("shape")::add);
    if (standard != null) {
      standard.addTo(json);
    }
    return json.put("scale", scale);
  }

  private Tensor spread(Tensor stored) {
    Tensor zeros = Tensor.zeros(stored.size(0), elements());
    Tensor positions = stored.select(2, 0).to(DType.INT64);
    return Tensor.call("scatter_add", zeros, 1, positions, stored.select(2, 1)).get(0);
  }

  private void put(NumberList numbers, ByteBuffer out) {
    if (pairs > 0 ? numbers.nonZeros() > pairs : type == DType.UINT8 && !numbers.holdsBytes()) {
      throw new BadCell(
          name,
          "its values have changed since they were first read. Store the data before training on it.");
    } else if (pairs > 0) {
      numbers.putSparse(name, pairs, out);
    } else {
      numbers.putDense(name, type, out);
    }
  }

  /** Counts all the values, but writes no more than there is room for. */
  private long put(List<?> values, ByteBuffer out, long room) {
    long count = 0;
    for (Object value : values) {
      if (value == null) {
        throw new BadCell(name, "the list has a missing value");
      }
      List<?> nested = value instanceof Number ? null : Cells.elements(value);
      if (nested != null) {
        count += put(nested, out, room - count);
      } else if (count++ < room) {
        if (type == DType.UINT8) {
          out.put(((Number) value).byteValue());
        } else {
          out.putFloat((float) Cells.finite(name, value));
        }
      }
    }
    return count;
  }
}
