package dev.lockstep.services.internal.data;

import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Packet;

/**
 * A dataset whose batches workers make. A batch exists only as the answer to a read, so none is
 * lost with a worker or comes twice.
 *
 * @param parallel how many batches one worker makes at once
 */
record RemoteRows(
    Pool pool, Recipe recipe, long size, int parallel, boolean dropsRows, String fingerprint)
    implements Dataset {
  /** So that workers which join during an epoch get something to do. */
  private static final int LEAST_READERS = 8;

  private static final int MOST_READERS = 256;

  static RemoteRows describe(Pool pool, Recipe recipe) {
    Packet.Reader in =
        pool.call(Integer.MAX_VALUE, worker -> worker.call("describe", recipe.packet()));
    return new RemoteRows(pool, recipe, in.whole(), (int) in.whole(), in.whole() == 1, in.text());
  }

  @Override
  public Batch read(long[] rows) {
    return read(rows, 0);
  }

  @Override
  public Batch read(long[] rows, long seed) {
    byte[] ticket = recipe.packet().put(seed).put(rows).bytes();
    return pool.call(parallel + 1, worker -> worker.get(ticket, Columns::batchOf));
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
