package dev.lockstep.data.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.TensorArena;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.LongFunction;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/**
 * Gives one replica its batches in order, reading ahead on other threads if asked. A batch lives
 * until the next one is taken, or the reader is closed.
 */
public final class BatchReader<B extends TensorBatch<B>> implements Iterator<B>, AutoCloseable {
  private final long count;
  private final LongFunction<B> read;
  private final int depth;
  private Runnable atClose;
  private final @Nullable ExecutorService thread;
  private final Deque<CompletableFuture<B>> ahead = new ArrayDeque<>();
  private @Nullable B current;
  private long requested;
  private long taken;
  private boolean finished;

  /** {@code read} makes the batch of each index below {@code count}, in the current scope. */
  public BatchReader(long count, LongFunction<B> read, int depth, int threads, Runnable atClose) {
    this.atClose = atClose;
    this.count = count;
    this.read = read;
    this.depth = depth;
    String name = Thread.currentThread().getName() + "-reader";
    thread = depth == 0 ? null : Executors.newFixedThreadPool(threads, work -> reader(name, work));
  }

  @Override
  public boolean hasNext() {
    finished = taken == count;
    return !finished;
  }

  /** Whether the caller has asked for more, and been told that there is none. */
  public boolean isFinished() {
    return finished;
  }

  /** The wait for a batch ends when the step's deadline interrupts this thread. */
  @Override
  public B next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    free(current);
    current = thread == null ? readOwned(taken) : nextFrom(thread);
    taken++;
    return current;
  }

  /** Does not wait: a read that is under way frees its batch when it ends. */
  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // A batch that nobody wants may fail unheard.
  public void close() {
    taken = count;
    free(current);
    ahead.forEach(batch -> batch.thenAccept(BatchReader::free));
    ahead.clear();
    if (thread != null) {
      thread.shutdownNow();
    }
    atClose.run();
    atClose = () -> {};
  }

  private B nextFrom(ExecutorService reader) {
    while (requested < count && ahead.size() <= depth) {
      long index = requested++;
      ahead.add(CompletableFuture.supplyAsync(() -> readOwned(index), reader));
    }
    try {
      B batch = ahead.element().get();
      ahead.remove().join();
      return batch;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LockstepException("interrupted while waiting for data", e);
    } catch (ExecutionException e) {
      throw ExceptionUtils.asRuntimeException(requireNonNull(e.getCause()));
    }
  }

  /** A tensor from outside the read gets a new handle, because its owner goes on using it. */
  private B readOwned(long index) {
    try (TensorArena scope = TensorArena.open()) {
      return read.apply(index)
          .map(tensor -> (scope.owns(tensor) ? tensor : tensor.detach()).keep());
    }
  }

  private static void free(@Nullable TensorBatch<?> batch) {
    if (batch != null) {
      batch.tensors().forEach(Tensor::close);
    }
  }

  private static Thread reader(String name, Runnable work) {
    Thread reader = new Thread(() -> onOneCore(work), name);
    reader.setDaemon(true);
    return reader;
  }

  private static void onOneCore(Runnable work) {
    Libtorch.useOneThread();
    work.run();
  }
}
