package dev.lockstep.services.internal.data;

import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Packet;
import dev.lockstep.services.internal.rpc.Caller;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.VectorSchemaRoot;

/**
 * A dataset whose batches workers make. A batch exists only as the answer to a read, so none is
 * lost with a worker or comes twice.
 *
 * @param parallel how many batches one worker makes at once
 */
record RemoteRows(
    Pool pool,
    DatasetSpec spec,
    String id,
    long size,
    int parallel,
    boolean dropsRows,
    String fingerprint,
    List<String> classes)
    implements Dataset {
  /** So that workers which join during an epoch get something to do. */
  private static final int LEAST_READERS = 8;

  private static final int MOST_READERS = 256;

  static RemoteRows describe(Pool pool, DatasetSpec spec) {
    Packet.Reader in =
        pool.call(Integer.MAX_VALUE, worker -> worker.call("describe", spec.packet()));
    long size = in.whole();
    int parallel = (int) in.whole();
    return new RemoteRows(pool, spec, spec.id(), size, parallel, in.flag(), in.text(), in.texts());
  }

  @Override
  public Batch read(long[] rows) {
    return read(rows, 0);
  }

  @Override
  public Batch read(long[] rows, long seed) {
    byte[] ticket = new Packet().put(id).put(seed).put(rows).bytes();
    return pool.call(parallel + 1, worker -> fetch(worker, ticket));
  }

  private Batch fetch(Caller worker, byte[] ticket) {
    Optional<Batch> batch = worker.get(ticket, RemoteRows::batchIn);
    while (batch.isEmpty()) {
      worker.call("describe", spec.packet());
      batch = worker.get(ticket, RemoteRows::batchIn);
    }
    return batch.get();
  }

  /** A worker that does not know the spec answers with no columns. */
  private static Optional<Batch> batchIn(VectorSchemaRoot answer) {
    return answer.getFieldVectors().isEmpty()
        ? Optional.empty()
        : Optional.of(ArrowColumns.batchOf(answer));
  }

  @Override
  public Dataset withClasses(List<String> names) {
    return classes.isEmpty() || classes.equals(names)
        ? this
        : describe(pool, new DatasetSpec(spec.job(), spec.factory(), spec.settings(), names));
  }

  /** Each worker has its next batch waiting while one is on the wire. */
  @Override
  public int readers() {
    return Math.max(LEAST_READERS, Math.min(MOST_READERS, pool.size() * (parallel + 1)));
  }

  @Override
  public int prefetch() {
    return readers() * 3 / 2;
  }
}
