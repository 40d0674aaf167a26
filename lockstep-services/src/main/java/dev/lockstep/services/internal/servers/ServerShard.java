package dev.lockstep.services.internal.servers;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.services.internal.rpc.Endpoint;
import dev.lockstep.strategy.internal.reduce.Contribution;
import dev.lockstep.strategy.internal.reduce.RowMerger;
import dev.lockstep.strategy.internal.weights.Partition;
import dev.lockstep.strategy.internal.weights.RowSum;
import dev.lockstep.strategy.internal.weights.Shard;
import dev.lockstep.strategy.internal.weights.Verdict;
import dev.lockstep.strategy.internal.weights.WeightStore;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import dev.lockstep.tensor.internal.safetensors.SafetensorsWriter;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One server's weights and their optimizer. The caller keeps readers and writers apart, and opens a
 * scope for each call.
 */
final class ServerShard implements AutoCloseable {
  private static final List<String> FILES =
      List.of(StoredCheckpoint.MODEL, StoredCheckpoint.OPTIMIZER, StoredCheckpoint.BEST);

  final List<TablePart> tables = new ArrayList<>();
  final WeightStore store;
  private final int server;
  private final int servers;
  private final List<RowMerger> mergers = new ArrayList<>();

  /** With the store's gradient, the sum that is to be applied next. */
  private final BitSet used = new BitSet();

  private Map<Integer, RowSum.OnHost> rows = Map.of();
  private boolean hasBest;
  private long version;

  /**
   * The tables come from the checkpoint, or else from {@code first}, or else are drawn. The dense
   * weights are the chief's to fill.
   */
  ServerShard(
      ShardSpec spec,
      int server,
      int servers,
      Optimizer optimizer,
      @Nullable Supplier<Path> first) {
    this.server = server;
    this.servers = servers;
    store = spec.newStore(server, servers, optimizer);
    spec.tables().forEach(table -> tables.add(new TablePart(table, server, servers, store)));
    store.tables.forEach((index, table) -> mergers.add(new RowMerger(index, table, 0, 1)));
    if (!spec.checkpoint().isEmpty() && !tables.isEmpty()) {
      Path folder = visible(spec.checkpoint());
      hasBest = Files.exists(folder.resolve(StoredCheckpoint.BEST));
      // A checkpoint has the average in the place of the weights.
      store.showAverage(true);
      files().forEach(file -> load(folder.resolve(file), spec.shards(), file));
      store.showAverage(false);
    } else if (first != null && !tables.isEmpty()) {
      load(first.get(), 0, StoredCheckpoint.MODEL);
    } else {
      tables.forEach(TablePart::draw);
    }
  }

  long denseLength() {
    return store.weights.numel();
  }

  /** Part of the weights, for kind 0, or of one of their states. */
  Tensor dense(long kind, long start, long length) {
    List<Tensor> flat = store.flat();
    Require.that(
        kind >= 0
            && kind < flat.size()
            && start >= 0
            && length >= 0
            && length <= denseLength() - start,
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
      long[] sent = since < 0 ? ids : Arrays.stream(changed).map(at -> ids[(int) at]).toArray();
      out.put(changed).put(table.read(sent));
    }
    return withDense ? out.put(store.weights.toBytes()) : out;
  }

  /** Adds up a step's slices in their order, and returns the square of the sum's norm. */
  double measure(List<PushedGradient> slices) {
    add(slices);
    return Verdict.squares(
        Stream.concat(Stream.of(store.gradient), rows.values().stream().map(RowSum::sums))
            .toList());
  }

  void add(List<PushedGradient> slices) {
    forgetSum();
    store.gradient.copyFrom(slices.get(0).dense());
    slices.stream().skip(1).forEach(slice -> store.gradient.addInPlace(slice.dense(), 1));
    slices.forEach(slice -> used.or(slice.used()));
    rows =
        RowMerger.sums(
            mergers, slices.stream().map(slice -> new Contribution(slice.rows(), 1)).toList());
    rows.values().forEach(sum -> sum.sums().keep());
  }

  /** Applies what was added up last. */
  void apply(Verdict verdict, double rate) {
    Shard shard = new Shard(store, new Partition(store.spans, false, true));
    shard.select(used, rows);
    shard.apply(verdict, rate);
    version++;
    for (TablePart table : tables) {
      Optional.ofNullable(rows.get(table.spec.index()))
          .ifPresent(sum -> table.noteChange(sum.ids(), version));
    }
    forgetSum();
  }

  void showAverage(boolean shown) {
    if (store.showAverage(shown)) {
      version++;
      tables.forEach(table -> table.noteChangeOfAll(version));
    }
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
    forgetSum();
    store.close();
  }

  private void forgetSum() {
    used.clear();
    rows.values().forEach(sum -> sum.sums().close());
    rows = Map.of();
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
