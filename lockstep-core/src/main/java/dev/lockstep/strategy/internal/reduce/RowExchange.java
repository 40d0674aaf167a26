package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Packet;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.TensorBytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Sends the tables' touched rows, each once, to all ranks: one message of all ids, then all values.
 */
record RowExchange(Group group, List<RowMerger> tables, DType wire) {
  /**
   * Adds every rank's rows to {@code into}, in rank order. {@code own} are the replicas' disjoint
   * parts.
   */
  void gather(List<Gradients> own, Gradients into) {
    List<Tensor> ids = new ArrayList<>();
    List<Tensor> values = new ArrayList<>();
    long[] counts = new long[tables.size()];
    for (int table = 0; table < counts.length; table++) {
      for (Gradients part : own) {
        for (Gradients.Rows rows : part.rows(tables.get(table).parameter)) {
          counts[table] += rows.ids.length;
          ids.add(TensorBytes.of(Tensor.of(rows.ids)));
          values.add(TensorBytes.of(rows.values.to(wire)));
        }
      }
    }
    List<byte[]> sent = group.exchange(Workers.STEP, new Packet().put(counts).bytes());
    List<long[]> all = sent.stream().map(bytes -> new Packet.Reader(bytes).wholes()).toList();
    long longest = all.stream().mapToLong(this::bytes).max().orElseThrow();
    // Each rank's message must start at a multiple of an id's size.
    long length = (longest + Long.BYTES - 1) / Long.BYTES * Long.BYTES;
    ids.addAll(values);
    ids.add(Tensor.full(0, DType.UINT8, length - bytes(all.get(group.rank()))));
    Tensor messages = group.transport().allGather(Tensor.cat(ids, 0));
    for (int rank = 0; rank < all.size(); rank++) {
      unpack(messages.select(0, rank), all.get(rank), into);
    }
  }

  private void unpack(Tensor message, long[] counts, Gradients into) {
    long idsAt = 0;
    long valuesAt = Arrays.stream(counts).sum() * Long.BYTES;
    for (int table = 0; table < counts.length; table++) {
      long rows = counts[table];
      long valueBytes = rows * width(table) * wire.bytes();
      if (rows > 0) {
        into.addRows(
            tables.get(table).parameter,
            TensorBytes.as(message.narrow(0, idsAt, rows * Long.BYTES), DType.INT64, rows)
                .toLongArray(),
            TensorBytes.as(message.narrow(0, valuesAt, valueBytes), wire, rows, width(table))
                .to(DType.FLOAT32));
      }
      idsAt += rows * Long.BYTES;
      valuesAt += valueBytes;
    }
  }

  private long bytes(long[] counts) {
    return IntStream.range(0, counts.length)
        .mapToLong(table -> counts[table] * (Long.BYTES + width(table) * wire.bytes()))
        .sum();
  }

  private long width(int table) {
    return tables.get(table).table.weights().size(1);
  }
}
