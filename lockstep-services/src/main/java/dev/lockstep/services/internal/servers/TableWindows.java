package dev.lockstep.services.internal.servers;

import dev.lockstep.internal.Packet;
import dev.lockstep.internal.RowIndex;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** The rows that one batch looks up in each table, arranged by the server that holds them. */
final class TableWindows {
  /**
   * One table's. Server {@code s} has the places from {@code starts[s]} up to {@code starts[s +
   * 1]}.
   */
  private static final class Window {
    final RemoteTable table;
    final RowIndex rows;
    final long[] ids;
    final int[] starts;
    final int rowBytes;
    final byte[] values;

    Window(RemoteTable table, long[] distinct, int servers) {
      this.table = table;
      rows = new RowIndex(distinct.length);
      RowPartitioner owners = new RowPartitioner(servers);
      starts = new int[servers + 1];
      for (long id : distinct) {
        starts[owners.of(id) + 1]++;
      }
      Arrays.parallelPrefix(starts, Integer::sum);
      int[] next = starts.clone();
      ids = new long[distinct.length];
      for (long id : distinct) {
        ids[next[owners.of(id)]++] = id;
      }
      for (long id : ids) {
        rows.add(id);
      }
      rowBytes = Math.toIntExact(table.drawing().width() * Float.BYTES);
      values = new byte[Math.multiplyExact(ids.length, rowBytes)];
    }

    long[] idsOf(int server) {
      return Arrays.copyOfRange(ids, starts[server], starts[server + 1]);
    }

    Tensor tensor() {
      return Tensor.ofBytes(values, DType.FLOAT32, ids.length, table.drawing().width());
    }
  }

  private final List<Window> windows = new ArrayList<>();

  /** For each server, how many updates it had made when it gave these rows, or -1. */
  private final long[] versions;

  TableWindows(Module model, Tensors inputs, int servers) {
    this(
        List.copyOf(RemoteTable.in(model).values()),
        RemoteTable.lookups(model, inputs).stream().map(RowIndex::ids).toList(),
        servers);
  }

  /** {@code ids} are distinct, for each table. */
  TableWindows(List<RemoteTable> tables, List<long[]> ids, int servers) {
    IntStream.range(0, tables.size())
        .forEach(index -> windows.add(new Window(tables.get(index), ids.get(index), servers)));
    versions = new long[servers];
    Arrays.fill(versions, -1);
  }

  boolean asks(int server) {
    return windows.stream().anyMatch(window -> window.starts[server + 1] > window.starts[server]);
  }

  /** Asks for all rows, or for those that have changed since they were given. */
  Packet request(int server, Packet out) {
    out.put(versions[server]);
    windows.forEach(window -> out.put(window.idsOf(server)));
    return out;
  }

  /** Different servers' answers may be taken at once. */
  void take(int server, Packet.Reader in) {
    boolean all = versions[server] < 0;
    versions[server] = in.whole();
    for (Window window : windows) {
      long[] changed = in.wholes();
      byte[] values = in.bytes();
      if (all) {
        System.arraycopy(
            values, 0, window.values, window.starts[server] * window.rowBytes, values.length);
      }
      for (int i = 0; i < changed.length; i++) {
        System.arraycopy(
            values,
            i * window.rowBytes,
            window.values,
            (window.starts[server] + (int) changed[i]) * window.rowBytes,
            window.rowBytes);
      }
    }
  }

  /** Makes these the rows that the model looks up. */
  void show() {
    windows.forEach(window -> window.table.show(window.rows, window.tensor()));
  }

  /** One table's rows, in this order, in the current scope. */
  Tensor rows(int table, long[] ids) {
    Window window = windows.get(table);
    return window
        .tensor()
        .indexSelect(0, Tensor.of(Arrays.stream(ids).map(window.rows::placeOf).toArray()));
  }

  /** One server's ids and rows of each table's gradient. A table that has none gives no ids. */
  Packet gradients(int server, Map<RemoteTable, Tensor> gradients, Packet out) {
    for (Window window : windows) {
      Tensor gradient = gradients.get(window.table);
      long[] ids = gradient == null ? new long[0] : window.idsOf(server);
      Tensor rows = gradient == null ? null : gradient.narrow(0, window.starts[server], ids.length);
      out.put(ids).put(rows == null || ids.length == 0 ? new byte[0] : rows.toBytes());
    }
    return out;
  }
}
