package dev.lockstep.services.internal.servers;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Memory;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Share;
import dev.lockstep.strategy.internal.weights.SparseTable;
import dev.lockstep.strategy.internal.weights.WeightStore;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one table whose number leaves one server's remainder. Its methods take the table's
 * own row numbers.
 */
final class TablePart implements AutoCloseable {
  final ShardSpec.Table spec;
  private final int server;
  private final int servers;
  private final RowPartitioner owners;
  private final SparseTable table;

  /** For each row, the low bits of the server's count of updates when it last changed. */
  private final int[] changedAt;

  private @Nullable Tensor best;

  TablePart(ShardSpec.Table spec, int server, int servers, WeightStore store) {
    this.spec = spec;
    this.server = server;
    this.servers = servers;
    owners = new RowPartitioner(servers);
    long rows = Share.of(spec.drawing().rows(), server, servers).length();
    Require.that(
        rows < Integer.MAX_VALUE - 8,
        "one server cannot hold " + rows + " rows of " + spec.name() + ". Add servers.");
    Memory.require(
        (double) Float.BYTES * rows * width() * (spec.trainable() ? store.flat().size() : 1),
        () ->
            spec.name()
                + " has "
                + spec.drawing().rows()
                + " rows (its columns' hash_buckets or values) of "
                + width()
                + " (embedding_dim), so this server's part");
    Tensor values = Tensor.empty(DType.FLOAT32, rows, width());
    table =
        spec.trainable()
            ? store.addTable(spec.index(), values)
            : new SparseTable(values, Tensors.none());
    changedAt = new int[(int) rows];
  }

  long width() {
    return spec.drawing().width();
  }

  /** Takes its rows of the values that one process would have drawn for the whole table. */
  void draw() {
    spec.drawing().draw(this::takeOwnRows);
  }

  /** Its tensors that belong in one of a checkpoint's files, by name. */
  Map<String, Tensor> contents(String file) {
    Map<String, Tensor> contents = new LinkedHashMap<>();
    switch (file) {
      case StoredCheckpoint.MODEL -> contents.put(spec.name(), table.weights());
      case StoredCheckpoint.OPTIMIZER ->
          table
              .state()
              .asMap()
              .forEach((kind, state) -> contents.put(spec.name() + "." + kind, state));
      default -> Optional.ofNullable(best).ifPresent(copy -> contents.put(spec.name(), copy));
    }
    return contents;
  }

  /** {@code file} says which of a checkpoint's files this is. */
  void load(StoredTensors stored, String file) {
    if (file.equals(StoredCheckpoint.BEST)) {
      keep();
    }
    contents(file)
        .forEach(
            (name, into) -> {
              stored.requireShape(name, spec.drawing().rows(), into.size(1));
              stored.copyRows(name, server, servers, into);
            });
  }

  void requireOwn(long[] ids) {
    for (long id : ids) {
      if (id < 0 || id >= spec.drawing().rows() || owners.of(id) != server) {
        throw new BadInputException(
            "row "
                + id
                + " of "
                + spec.name()
                + " is out of range: this server has every "
                + servers
                + " from row "
                + server
                + ", below "
                + spec.drawing().rows());
      }
    }
  }

  /** The places among {@code ids} of the rows that later updates than this one have changed. */
  long[] changedSince(long version, long[] ids) {
    return LongStream.range(0, ids.length)
        .filter(place -> changedAt[(int) owners.local(ids[(int) place])] - (int) version > 0)
        .toArray();
  }

  byte[] read(long[] ids) {
    return ids.length == 0 ? new byte[0] : table.gather(local(ids)).toBytes();
  }

  /** {@code rows} are {@link #local}. */
  void noteChange(long[] rows, long version) {
    for (long row : rows) {
      changedAt[(int) row] = (int) version;
    }
  }

  void noteChangeOfAll(long version) {
    Arrays.fill(changedAt, (int) version);
  }

  void keep() {
    best = best == null ? table.weights().copy().keep() : best.copyFrom(table.weights());
  }

  void restore() {
    Optional.ofNullable(best).ifPresent(table.weights()::copyFrom);
  }

  @Override
  public void close() {
    table.close();
    Optional.ofNullable(best).ifPresent(Tensor::close);
  }

  long[] local(long[] ids) {
    long[] rows = new long[ids.length];
    for (int i = 0; i < ids.length; i++) {
      rows[i] = owners.local(ids[i]);
    }
    return rows;
  }

  private void takeOwnRows(Tensor piece, long first) {
    long skipped = Math.floorMod(server - first, servers);
    Tensor own = Tensor.call("slice.Tensor", piece, 0, skipped, piece.size(0), servers).get(0);
    long start = Math.min(changedAt.length, (first + skipped) / servers);
    table.weights().narrow(0, start, own.size(0)).copyFrom(own);
  }
}
