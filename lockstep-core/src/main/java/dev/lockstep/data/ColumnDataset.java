package dev.lockstep.data;

import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** A dataset whose rows lie ready, on the heap or in mapped files. */
final class ColumnDataset implements Dataset {
  private final Map<String, StoredColumn> inputs;
  private final Map<String, StoredColumn> labels;
  private final long size;
  private final int prefetch;
  private @Nullable String fingerprint;

  ColumnDataset(Map<String, StoredColumn> inputs, Map<String, StoredColumn> labels, int prefetch) {
    Require.that(!inputs.isEmpty(), "a dataset needs at least one input");
    this.inputs = new LinkedHashMap<>(inputs);
    this.labels = new LinkedHashMap<>(labels);
    this.prefetch = prefetch;
    var first = inputs.entrySet().iterator().next();
    size = first.getValue().rows();
    String expected = " rows, but \"" + first.getKey() + "\" has " + size;
    for (Map<String, StoredColumn> columns : List.of(inputs, labels)) {
      for (var named : columns.entrySet()) {
        long rows = named.getValue().rows();
        Require.that(rows == size, "\"" + named.getKey() + "\" has " + rows + expected);
      }
    }
  }

  @Override
  public long size() {
    return size;
  }

  @Override
  public Batch read(long[] rows) {
    return new Batch(gather(inputs, rows), gather(labels, rows));
  }

  @Override
  public int prefetch() {
    return prefetch;
  }

  /** Reads all rows, once. */
  @Override
  public synchronized String fingerprint() {
    if (fingerprint == null) {
      CRC32C sum = new CRC32C();
      new TreeMap<>(inputs).values().forEach(column -> column.addTo(sum));
      new TreeMap<>(labels).values().forEach(column -> column.addTo(sum));
      fingerprint = HexFormat.of().toHexDigits((int) sum.getValue());
    }
    return fingerprint;
  }

  private static Tensors gather(Map<String, StoredColumn> columns, long[] rows) {
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    columns.forEach((name, column) -> tensors.put(name, column.gather(rows)));
    return Tensors.of(tensors);
  }
}
