package dev.lockstep.data;

import static java.util.Objects.requireNonNull;

import dev.lockstep.data.internal.BatchReader;
import dev.lockstep.data.internal.SharedStream;
import dev.lockstep.internal.Seeds;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A dataset's batches, for a program that has no trainer. They are read ahead, and none is empty.
 * Each lives until {@link #hasNext} is called again, or the stream is closed. One thread uses it.
 */
public final class BatchStream implements Iterator<Batch>, AutoCloseable {
  private final Dataset data;
  private final BatchPlan plan;
  private final long epochs;
  private final int reader;
  private final int readers;
  private long epoch;
  private @Nullable BatchReader<Batch> batches;
  private @Nullable Batch next;

  private BatchStream(Dataset data, BatchPlan plan, long epochs, int reader, int readers) {
    this.data = data;
    this.plan = plan;
    this.epochs = epochs;
    this.reader = Objects.checkIndex(reader, readers);
    this.readers = readers;
  }

  /** {@code Long.MAX_VALUE} epochs are an endless stream. */
  public static BatchStream of(Dataset data, BatchPlan plan, long epochs) {
    return of(data, plan, epochs, 0, 1);
  }

  /** For one of several readers, which divide every batch unless the data is partitioned. */
  public static BatchStream of(Dataset data, BatchPlan plan, long epochs, int reader, int readers) {
    return data.isPartition()
        ? new BatchStream(data, plan, epochs, 0, 1)
        : new BatchStream(data, plan, epochs, reader, readers);
  }

  @Override
  public boolean hasNext() {
    while (next == null && epoch < epochs) {
      if (batches == null) {
        batches = open(epoch);
      }
      if (batches.hasNext()) {
        Batch batch = batches.next();
        next = batch.rows() > 0 ? batch : null;
      } else {
        batches.close();
        batches = null;
        epoch++;
      }
    }
    return next != null;
  }

  @Override
  public Batch next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    Batch batch = requireNonNull(next);
    next = null;
    return batch;
  }

  /** It does not wait for reads that are under way. */
  @Override
  public void close() {
    epoch = epochs;
    next = null;
    if (batches != null) {
      batches.close();
    }
  }

  private BatchReader<Batch> open(long number) {
    SharedStream.Pass pass = SharedStream.pass(data, reader, readers, 0, plan.stepsPerEpoch());
    long seed = Seeds.ofRows(plan.seed(), number);
    LongFunction<Batch> read =
        turn -> {
          long split = pass.claim(turn);
          long[] rows =
              split < 0
                  ? new long[0]
                  : plan.rows(number, split / readers, (int) (split % readers), readers);
          return rows.length == 0 ? Batch.empty() : data.read(rows, seed);
        };
    // The quickest reader of a shared stream may get all of it.
    long most = plan.stepsPerEpoch() * (data instanceof SharedStream ? readers : 1);
    return new BatchReader<>(most, read, data.prefetch(), data.readers(), pass::close);
  }
}
