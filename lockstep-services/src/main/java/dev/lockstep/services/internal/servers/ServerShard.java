package dev.lockstep.services.internal.servers;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Share;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.services.internal.rpc.Endpoint;
import dev.lockstep.strategy.internal.SharedWeights;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import dev.lockstep.tensor.internal.safetensors.SafetensorsWriter;
import dev.lockstep.train.internal.CheckpointFolder;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One server's weights and their optimizer. The caller keeps readers and writers apart, and opens a
 * scope for each call.
 */
final class ServerShard implements AutoCloseable {
  private static final List<String> FILES =
      List.of(CheckpointFolder.MODEL, CheckpointFolder.OPTIMIZER, CheckpointFolder.BEST);

  final List<TablePart> tables = new ArrayList<>();
  final long[] updates;
  private final ShardSpec holdings;
  private final int server;
  private final int servers;
  private final Optimizer optimizer;
  private final Share range;
  private final Tensor weights;
  private final Tensors state;
  private boolean hasBest;
  private long version;

  /**
   * The tables come from the checkpoint, or else from {@code first}, or else are drawn. The dense
   * weights are the chief's to fill.
   */
  ServerShard(
      ShardSpec holdings,
      int server,
      int servers,
      Optimizer optimizer,
      @Nullable Supplier<Path> first) {
    this.holdings = holdings;
    this.server = server;
    this.servers = servers;
    this.optimizer = optimizer;
    updates = holdings.updates().stream().mapToLong(Long::longValue).toArray();
    range = holdings.denseOf(server, servers);
    weights = Tensor.zeros(range.length()).keep();
    state = SharedWeights.newState(optimizer, range.length());
    holdings
        .tables()
        .forEach(table -> tables.add(new TablePart(table, server, servers, optimizer)));
    if (!holdings.checkpoint().isEmpty() && !tables.isEmpty()) {
      Path folder = visible(holdings.checkpoint());
      hasBest = Files.exists(folder.resolve(CheckpointFolder.BEST));
      files().forEach(file -> load(folder.resolve(file), holdings.shards(), file));
    } else if (first != null && !tables.isEmpty()) {
      load(first.get(), 0, CheckpointFolder.MODEL);
    } else {
      tables.forEach(TablePart::draw);
    }
  }

  long denseLength() {
    return range.length();
  }

  /** Part of the weights, for kind 0, or of one of their states. */
  Tensor dense(long kind, long start, long length) {
    List<Tensor> flat = Stream.concat(Stream.of(weights), state.asMap().values().stream()).toList();
    Require.that(
        kind >= 0
            && kind < flat.size()
            && start >= 0
            && length >= 0
            && length <= range.length() - start,
        "that part of the dense weights is out of range");
    return flat.get((int) kind).narrow(0, start, length);
  }

  /** See {@link TableWindows#request}. */
  Packet pull(Packet.Reader in) {
    boolean withDense = in.whole() == 1;
    long since = in.whole();
    Packet out = new Packet().put(version);
    for (TablePart table : tables) {
      long[] ids = in.wholes();
      table.requireOwn(ids);
      Require.that(
          ids.length * table.width() * Float.BYTES <= Endpoint.MOST_BYTES,
          ids.length
              + " rows of "
              + table.spec.name()
              + " are too many for one message. Lower the batch size, or add servers.");
      long[] changed = since < 0 || since == version ? new long[0] : table.changedSince(since, ids);
      out.put(changed)
          .put(
              table.read(
                  since < 0
                      ? ids
                      : Arrays.stream(changed).map(place -> ids[(int) place]).toArray()));
    }
    return withDense ? out.put(weights.toBytes()) : out;
  }

  /** Parameters that no worker used are left as they are. */
  void apply(Gradient gradient, double clip, double rate) {
    gradient.scale(clip);
    version++;
    gradient.used().stream()
        .filter(index -> index < updates.length)
        .forEach(index -> updates[index]++);
    Libtorch.flushingDenormals(
        () -> {
          for (SharedWeights.Place place : holdings.places()) {
            long start = Math.max(place.start(), range.start());
            long length = Math.min(place.end(), range.end()) - start;
            if (length > 0 && gradient.used().get(place.index())) {
              UnaryOperator<Tensor> part = flat -> flat.narrow(0, start - range.start(), length);
              optimizer.update(
                  part.apply(weights),
                  part.apply(gradient.dense()),
                  state.map(part),
                  updates[place.index()],
                  rate);
            }
          }
          for (int i = 0; i < tables.size(); i++) {
            Gradient.Rows rows = gradient.tables().get(i);
            int index = tables.get(i).spec.index();
            if (rows.ids().length > 0 && gradient.used().get(index)) {
              tables.get(i).update(rows.ids(), rows.values(), updates[index], rate, version);
            }
          }
        });
  }

  void keep() {
    tables.forEach(TablePart::keep);
    hasBest = true;
  }

  /** Writes its shards durably, and returns each file's name and checksum. */
  Packet save(String folder) {
    Packet written = new Packet();
    for (String file : files()) {
      Map<String, Tensor> contents = new LinkedHashMap<>();
      tables.forEach(table -> contents.putAll(table.contents(file)));
      String name = StoredTensors.shardName(file, server, servers);
      Path path = visible(folder).resolve(name);
      try (FileChannel out =
          FileChannel.open(
              path,
              StandardOpenOption.CREATE,
              StandardOpenOption.TRUNCATE_EXISTING,
              StandardOpenOption.WRITE)) {
        written.put(name).put(SafetensorsWriter.write(out, contents, Tensor::dtype));
        out.force(true);
      } catch (IOException e) {
        throw Disk.cannotWrite(path, e);
      }
    }
    return written;
  }

  @Override
  public void close() {
    tables.forEach(TablePart::close);
    weights.close();
    state.asMap().values().forEach(Tensor::close);
  }

  private List<String> files() {
    return hasBest ? FILES : FILES.subList(0, 2);
  }

  private void load(Path path, int shards, String file) {
    try (StoredTensors stored = new StoredTensors(path, shards)) {
      tables.forEach(table -> table.load(stored, file));
    }
  }

  private static Path visible(String folder) {
    Require.that(
        Files.isDirectory(Path.of(folder)),
        "it cannot see "
            + folder
            + ". Servers need the checkpoints on shared storage, at the chief's path.");
    return Path.of(folder);
  }
}
