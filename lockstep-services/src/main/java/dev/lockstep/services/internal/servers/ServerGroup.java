package dev.lockstep.services.internal.servers;

import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.comm.internal.membership.JobOutcome;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Share;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.services.internal.rpc.Caller;
import dev.lockstep.services.internal.rpc.Calls;
import dev.lockstep.services.internal.rpc.Endpoint;
import dev.lockstep.strategy.internal.weights.WeightStore;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All servers, as a trainer calls them. The flat dense weights are divided evenly among them, and
 * table rows by remainder.
 */
final class ServerGroup implements AutoCloseable {
  private static final long MOST_DENSE_BYTES = Endpoint.MOST_BYTES * 3L / 4;
  private static final int PIECE_FLOATS = 4 << 20;

  private final List<Caller> callers = new ArrayList<>();
  private final List<Calls> servers = new ArrayList<>();
  private final ExecutorService threads = Executors.newCachedThreadPool(Daemons.named("calls"));

  ServerGroup(TaskContext context, JobOutcome outcome, List<Integer> ports) {
    for (Roles.Task task : context.roles.servers()) {
      Caller caller =
          context.connect(task, ports.get(task.index()), context.setup.cluster().stepTimeout());
      callers.add(caller);
      servers.add(TaskContext.patient(caller, context.heartbeatPatience(), outcome));
    }
    outcome.atEnd(this::close);
  }

  int size() {
    return servers.size();
  }

  /** Has each take up its shard, and gives it its part of the flat weights and states. */
  void open(ShardSpec spec, List<Tensor> flat) {
    long most = spec.denseOf(0, size()).length() * Float.BYTES;
    Require.that(
        most <= MOST_DENSE_BYTES,
        "each server would hold "
            + (most >> 20)
            + " MiB of dense weights, and the limit is "
            + (MOST_DENSE_BYTES >> 20)
            + ". Add servers, or use the collective strategy.");
    callAll(Server.OPEN, server -> new Packet().put(server).put(size()).put(spec.toJson()));
    forEachPiece(
        flat, (server, request, piece) -> server.call(Server.PUT, request.put(piece.toBytes())));
  }

  void fetch(WeightStore into) {
    forEachPiece(
        into.flat(),
        (server, request, piece) ->
            piece.copyFrom(floats(server.call(Server.GET, request).bytes())));
    long[] counts = servers.get(0).call(Server.COUNTS, new Packet()).wholes();
    System.arraycopy(counts, 0, into.updates, 0, counts.length);
  }

  /** Fills or refreshes {@code rows}, and returns them. With {@code dense}, it fills that too. */
  TableWindows pull(TableWindows rows, @Nullable Tensor dense) {
    if (dense == null && IntStream.range(0, size()).noneMatch(rows::asks)) {
      return rows;
    }
    List<Packet.Reader> answers =
        callAll(
            Server.PULL, server -> rows.request(server, new Packet().put(dense == null ? 0 : 1)));
    for (int server = 0; server < size(); server++) {
      rows.take(server, answers.get(server));
      if (dense != null) {
        partOf(dense, server).copyFrom(floats(answers.get(server).bytes()));
      }
    }
    return rows;
  }

  /** Distinct rows of one table, in the current scope. */
  Tensor rows(List<RemoteTable> tables, int table, long[] ids) {
    List<long[]> wanted = new ArrayList<>(Collections.nCopies(tables.size(), new long[0]));
    wanted.set(table, ids);
    return pull(new TableWindows(tables, wanted, size()), null).rows(table, ids);
  }

  /**
   * {@code clip} multiplies the gradient. If the item {@linkplain WorkItem#runsOn runs on}, it
   * refreshes the dense weights.
   */
  void push(
      WorkItem item,
      double clip,
      BitSet used,
      Map<RemoteTable, Tensor> tables,
      TableWindows rows,
      WeightStore store) {
    IntFunction<Packet> dense =
        server ->
            item.write(new Packet())
                .put(clip)
                .put(used.toByteArray())
                .put(partOf(store.gradient, server).toBytes());
    List<Packet.Reader> answers =
        callAll(Server.PUSH, server -> rows.gradients(server, tables, dense.apply(server)));
    for (int server = 0; server < size() && item.runsOn(); server++) {
      partOf(store.weights, server).copyFrom(floats(answers.get(server).bytes()));
    }
  }

  List<Packet.Reader> tellAll(String name, Packet body) {
    return callAll(name, server -> body);
  }

  @Override
  public void close() {
    callers.forEach(Caller::close);
    threads.shutdown();
  }

  /** The bodies are made on this thread, and all calls are under way at once. */
  private List<Packet.Reader> callAll(String name, IntFunction<Packet> body) {
    List<CompletableFuture<Packet.Reader>> others = new ArrayList<>();
    for (int server = 1; server < size(); server++) {
      Calls calls = servers.get(server);
      Packet request = body.apply(server);
      others.add(CompletableFuture.supplyAsync(() -> calls.call(name, request), threads));
    }
    return Stream.concat(
            Stream.of(servers.get(0).call(name, body.apply(0))),
            others.stream().map(Daemons::result))
        .toList();
  }

  private interface PieceVisitor {
    void visit(Calls server, Packet request, Tensor piece);
  }

  private void forEachPiece(List<Tensor> flat, PieceVisitor visitor) {
    for (int kind = 0; kind < flat.size(); kind++) {
      for (int server = 0; server < size(); server++) {
        try (Scope scope = Scope.open()) {
          Tensor part = partOf(flat.get(kind), server);
          for (long done = 0; done < part.numel(); done += PIECE_FLOATS) {
            long length = Math.min(PIECE_FLOATS, part.numel() - done);
            visitor.visit(
                servers.get(server),
                new Packet().put(kind).put(done).put(length),
                part.narrow(0, done, length));
          }
        }
      }
    }
  }

  private Tensor partOf(Tensor flat, int server) {
    Share share = Share.of(flat.numel(), server, size());
    return flat.narrow(0, share.start(), share.length());
  }

  private static Tensor floats(byte[] bytes) {
    return Tensor.ofBytes(bytes, DType.FLOAT32, bytes.length / Float.BYTES);
  }
}
