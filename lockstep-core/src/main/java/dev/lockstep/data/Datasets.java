package dev.lockstep.data;

import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.LongFunction;

/** Datasets from arrays, tensors and functions. */
public final class Datasets {
  private Datasets() {}

  /** Rows of features with a class number each. The arrays are copied. */
  public static Dataset of(float[][] features, int[] labels) {
    return builder().input(Batch.INPUT, features).label(Batch.LABEL, labels).build();
  }

  /** Rows of features with a number each. The arrays are copied. */
  public static Dataset of(float[][] features, float[] labels) {
    return builder().input(Batch.INPUT, features).label(Batch.LABEL, labels).build();
  }

  /** For several inputs or labels, or rows of more than one dimension. */
  public static Builder builder() {
    return new Builder();
  }

  /** Batches made by your function, which has the contract of {@link Dataset#read}. */
  public static Dataset ofBatches(long size, Function<long[], Batch> batch) {
    return new FunctionDataset(size, 2, () -> "", (rows, seed) -> batch.apply(rows));
  }

  /**
   * Marks rows that this rank alone has. Each rank then gives a share of every global batch, in
   * proportion to its rows, and may have none. Every row is still used once per epoch, but which
   * rows meet in a batch now depends on how they are divided.
   */
  public static Dataset partition(Dataset own) {
    return FunctionDataset.like(
        own, own.size(), true, own::fingerprint, own::read, Datasets::partition);
  }

  /**
   * Rows made one at a time by your function, which several threads call at once. Its tensors have
   * no dimension for the rows: they are stacked.
   */
  public static Dataset ofRows(long size, LongFunction<Batch> row) {
    return ofBatches(size, rows -> stack(Arrays.stream(rows).mapToObj(row).toList()));
  }

  static Batch stack(List<Batch> rows) {
    return rows.isEmpty()
        ? Batch.empty()
        : new Batch(stack(rows, Batch::inputs), stack(rows, Batch::labels));
  }

  private static Tensors stack(List<Batch> rows, Function<Batch, Tensors> part) {
    Map<String, Tensor> stacked = new LinkedHashMap<>();
    for (String name : part.apply(rows.get(0)).asMap().keySet()) {
      stacked.put(
          name, Tensor.stack(rows.stream().map(row -> part.apply(row).get(name)).toList(), 0));
    }
    return Tensors.of(stacked);
  }

  /**
   * Copies columns onto the Java heap, so the dataset needs no closing. A column is a tensor, or a
   * rectangular array of any depth of {@code float}, {@code double}, {@code int} or {@code long}.
   * Arrays of decimals become float32, and of integers int64.
   */
  public static final class Builder {
    private final Map<String, StoredColumn> inputs = new LinkedHashMap<>();
    private final Map<String, StoredColumn> labels = new LinkedHashMap<>();

    private Builder() {}

    public Builder input(String name, Object column) {
      inputs.put(name, ColumnCopier.copy(name, column));
      return this;
    }

    public Builder label(String name, Object column) {
      labels.put(name, ColumnCopier.copy(name, column));
      return this;
    }

    public Dataset build() {
      return new ColumnDataset(inputs, labels, 0);
    }
  }
}
