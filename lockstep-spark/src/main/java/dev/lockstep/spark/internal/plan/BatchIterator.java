package dev.lockstep.spark.internal.plan;

import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.NoSuchElementException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import scala.runtime.AbstractFunction1;

/**
 * Turns a partition's pairs of kept columns and arguments into pairs of kept columns and results.
 * Null arguments have a null result. The kept columns stay in Spark's own form, so no value of
 * theirs can change.
 */
final class BatchIterator implements Iterator<Object> {
  /** Of the kept columns that wait for their batch. */
  private static final int MOST_WAITING_BYTES = 8 << 20;

  /** What a plan calls for each partition. */
  static final class Start
      extends AbstractFunction1<
          scala.collection.Iterator<Object>, scala.collection.Iterator<Object>>
      implements Serializable {
    private static final long serialVersionUID = 1;

    private final BatchCall call;
    private final int keptColumns;

    Start(BatchCall call, int keptColumns) {
      this.call = call;
      this.keptColumns = keptColumns;
    }

    @Override
    @SuppressWarnings("deprecation") // Its successor is not in Scala 2.12.
    public scala.collection.Iterator<Object> apply(scala.collection.Iterator<Object> pairs) {
      return pairs.hasNext()
          ? scala.collection.JavaConverters.asScalaIterator(new BatchIterator(this, pairs))
          : pairs;
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Start start
          && call.equals(start.call)
          && keptColumns == start.keptColumns;
    }

    @Override
    public int hashCode() {
      return call.hashCode();
    }

    @Override
    public String toString() {
      return "batches of " + call;
    }
  }

  private record Waiting(UnsafeRow kept, boolean called) {}

  private final Start start;
  private final scala.collection.Iterator<Object> pairs;
  private final BatchFunction.Batcher batcher;
  private final Deque<Waiting> waiting = new ArrayDeque<>();
  private final Deque<InternalRow> ready = new ArrayDeque<>();
  private long waitingBytes;

  private BatchIterator(Start start, scala.collection.Iterator<Object> pairs) {
    this.start = start;
    this.pairs = pairs;
    batcher = start.call.function().open(start.call.argumentType(), Long.MAX_VALUE, this::pair);
  }

  @Override
  public boolean hasNext() {
    while (ready.isEmpty() && waitingBytes < MOST_WAITING_BYTES && pairs.hasNext()) {
      // A projection's rows are always of this class.
      UnsafeRow pair = (UnsafeRow) pairs.next();
      UnsafeRow kept = pair.getStruct(0, start.keptColumns).copy();
      boolean called = !pair.isNullAt(1);
      waiting.add(new Waiting(kept, called));
      waitingBytes += sizeOf(kept);
      if (called) {
        batcher.add(pair.getStruct(1, start.call.argumentType().size()));
      } else if (waiting.size() == 1) {
        pair(null);
      }
    }
    if (ready.isEmpty()) {
      batcher.flush();
    }
    return !ready.isEmpty();
  }

  @Override
  public Object next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    return ready.remove();
  }

  /** Releases the first row that waits, and those behind it that need no call. */
  private void pair(@Nullable InternalRow result) {
    release(result);
    while (!waiting.isEmpty() && !waiting.element().called()) {
      release(null);
    }
  }

  private void release(@Nullable InternalRow result) {
    UnsafeRow kept = waiting.remove().kept();
    waitingBytes -= sizeOf(kept);
    ready.add(new GenericInternalRow(new @Nullable Object[] {kept, result}));
  }

  /** With the objects that hold it, so that rows of no columns count too. */
  private static int sizeOf(UnsafeRow kept) {
    return kept.getSizeInBytes() + 96;
  }
}
