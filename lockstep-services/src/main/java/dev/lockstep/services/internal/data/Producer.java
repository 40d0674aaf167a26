package dev.lockstep.services.internal.data;

import dev.lockstep.LockstepException;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.internal.RowFailure;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Seeds;
import dev.lockstep.services.internal.rpc.Actions;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.ThreadRandom;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;

/**
 * A worker's side of the calls: builds pipelines, and makes each batch when it is asked for. It
 * keeps no queue of its own.
 */
final class Producer extends Actions {
  private static final int MOST_PIPELINES = 8;

  /** A dataset, and a permit for each batch that it makes at once. */
  private record Built(Dataset rows, Semaphore permits) {}

  private final ClassLoader loader;
  private final BufferAllocator allocator = new RootAllocator();

  /** By the ids of their specs. The one used last is last. */
  private final Map<String, CompletableFuture<Built>> pipelines =
      new LinkedHashMap<>(16, 0.75f, true);

  Producer(ClassLoader loader) {
    this.loader = loader;
  }

  /** Its one action builds a dataset, and describes it. */
  @Override
  public byte[] call(String name, byte[] body) {
    Dataset rows = built(DatasetSpec.read(new Packet.Reader(body))).rows();
    Packet out = new Packet().put(rows.size()).put(rows.readers()).put(rows.dropsRows());
    return out.put(rows.fingerprint()).put(rows.classes()).bytes();
  }

  @Override
  public void getStream(CallContext context, Ticket ticket, ServerStreamListener listener) {
    try (Scope scope = Scope.open()) {
      Packet.Reader in = new Packet.Reader(ticket.getBytes());
      CompletableFuture<Built> known;
      synchronized (pipelines) {
        known = pipelines.get(in.text());
      }
      try (VectorSchemaRoot root =
          known == null
              ? new VectorSchemaRoot(List.of(), List.of(), 0)
              : ArrowColumns.of(make(Daemons.result(known), in.whole(), in.wholes()), allocator)) {
        listener.setUseZeroCopy(true);
        listener.start(root);
        listener.putNext();
        listener.completed();
      }
    } catch (RuntimeException | Error e) {
      listener.error(statusOf(e, "a batch"));
    }
  }

  private static Batch make(Built pipeline, long seed, long[] rows) {
    Dataset data = pipeline.rows();
    Require.that(
        rows.length > 0 && Arrays.stream(rows).allMatch(row -> row >= 0 && row < data.size()),
        "a row is not among this worker's " + data.size());
    pipeline.permits().acquireUninterruptibly();
    try {
      return ThreadRandom.withSeed(Seeds.next(seed, ~rows[0]), () -> data.read(rows, seed));
    } catch (RuntimeException e) {
      throw RowFailure.namesRow(e) ? e : withRow(data, rows, seed, e);
    } finally {
      pipeline.permits().release();
    }
  }

  /** Finds the row at fault by reading each alone. */
  private static RuntimeException withRow(
      Dataset data, long[] rows, long seed, RuntimeException ofBatch) {
    for (long row : rows) {
      try (Scope scope = Scope.open()) {
        data.read(new long[] {row}, seed);
      } catch (RuntimeException e) {
        return RowFailure.of(row, e);
      }
    }
    return new LockstepException(
        "the batch that starts with row " + rows[0] + ": " + ofBatch, ofBatch);
  }

  private Built built(DatasetSpec spec) {
    CompletableFuture<Built> building;
    synchronized (pipelines) {
      // A thread with no scope, so that the pipeline's own tensors outlive this call.
      building =
          pipelines.computeIfAbsent(spec.id(), id -> Daemons.supply("pipeline", () -> build(spec)));
      if (pipelines.size() > MOST_PIPELINES) {
        pipelines.remove(pipelines.keySet().iterator().next());
      }
    }
    return Daemons.result(building);
  }

  private Built build(DatasetSpec spec) {
    Thread.currentThread().setContextClassLoader(loader);
    Dataset rows = spec.build(loader);
    return new Built(rows, new Semaphore(rows.readers(), true));
  }
}
