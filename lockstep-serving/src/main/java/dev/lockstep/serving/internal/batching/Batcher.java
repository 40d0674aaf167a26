package dev.lockstep.serving.internal.batching;

import dev.lockstep.internal.Daemons;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Answers queries on threads of its own. A free thread takes all the small queries that are waiting
 * as one batch, and never waits for more. Large ones take turns with those and with each other, a
 * slice at a time.
 */
public final class Batcher implements AutoCloseable {
  /** Beyond so many rows, a query gains little from sharing a pass. */
  private static final int FEW_ROWS = 32;

  private static final Duration LAST_PASS = Duration.ofSeconds(5);

  /** A query, and how far it has come. One thread at a time has it. */
  private final class Pending {
    final Query query;
    final CompletableFuture<Void> outcome = new CompletableFuture<>();
    final long start = System.nanoTime();
    int answered;

    Pending(Query query) {
      this.query = query;
    }

    CompletableFuture<Void> withinDeadline() {
      return outcome
          .orTimeout(deadline.toNanos(), TimeUnit.NANOSECONDS)
          .exceptionallyCompose(
              e -> CompletableFuture.failedFuture(e instanceof TimeoutException ? late() : e));
    }

    private Refusal late() {
      return Refusal.unavailable(
          "no answer within " + deadline.toSeconds() + " s; try again, or send fewer rows");
    }

    Chunk nextRows() {
      if (System.nanoTime() - start > deadline.toNanos()) {
        throw late();
      }
      ServedModel model = query.model();
      // Reasons take each row through the model again for each column.
      int passes = query.answers().request.reasons() == 0 ? 1 : model.columns().size();
      int rows = Math.min(Math.max(1, model.batchRows() / passes), query.rows().rows() - answered);
      return rows == query.rows().rows() ? query.rows() : query.rows().slice(answered, rows);
    }
  }

  private record Slice(Pending of, ServedModel.Taken taken) {
    int rows() {
      return taken.rows().rows();
    }
  }

  private final ModelMetrics metrics;
  private final Duration deadline;
  private final Lock lock = new ReentrantLock();
  private final Condition added = lock.newCondition();
  private final Deque<Pending> small = new ArrayDeque<>();
  private final Deque<Pending> large = new ArrayDeque<>();
  private final List<CompletableFuture<Void>> threads = new ArrayList<>();
  private boolean smallIsNext = true;
  private boolean closed;

  /** A query that has no answer by the {@code deadline} is refused. */
  public Batcher(ModelMetrics metrics, Duration deadline) {
    this.metrics = metrics;
    this.deadline = deadline;
  }

  /** Starts so many threads, which compute on one core each. */
  public void start(int count) {
    for (int i = 0; i < count; i++) {
      threads.add(Daemons.run("batcher", () -> work(count)));
    }
  }

  /** Completes on a thread of the batcher's, when the query's table is full or it has failed. */
  public CompletableFuture<Void> submit(Query query) {
    Pending pending = new Pending(query);
    if (query.rows().rows() == 0) {
      pending.outcome.complete(null);
    } else {
      int most = Math.min(FEW_ROWS, query.model().batchRows());
      enqueue(
          query.rows().rows() <= most && query.answers().request.reasons() == 0 ? small : large,
          pending);
    }
    // A pass through the user's own code may never end.
    return query.model().isUserCode() ? pending.withinDeadline() : pending.outcome;
  }

  /** Refuses what is left, and waits for the passes that are under way. */
  @Override
  public void close() {
    List<Pending> left = new ArrayList<>();
    lock.lock();
    try {
      closed = true;
      left.addAll(small);
      left.addAll(large);
      added.signalAll();
    } finally {
      lock.unlock();
    }
    left.forEach(Batcher::abandon);
    threads.forEach(thread -> Daemons.endsWithin(thread, LAST_PASS));
  }

  private static void abandon(Pending pending) {
    pending.outcome.completeExceptionally(Refusal.unavailable("the server is stopping"));
  }

  private void enqueue(Deque<Pending> queue, Pending pending) {
    lock.lock();
    try {
      if (!closed) {
        queue.add(pending);
        added.signal();
        return;
      }
    } finally {
      lock.unlock();
    }
    abandon(pending);
  }

  private void work(int count) {
    Libtorch.useThreads(1, count);
    while (answerNext()) {
      // Each batch has a frame of its own, so that an idle thread keeps no rows alive.
    }
  }

  /** False once it is closed. */
  private boolean answerNext() {
    List<Pending> batch = take();
    try {
      answer(batch);
    } catch (RuntimeException | Error e) {
      batch.forEach(pending -> pending.outcome.completeExceptionally(e));
    }
    return !batch.isEmpty();
  }

  /** Queries of one model. None once it is closed. */
  private List<Pending> take() {
    lock.lock();
    try {
      while (!closed && small.isEmpty() && large.isEmpty()) {
        added.awaitUninterruptibly();
      }
      if (closed) {
        return List.of();
      }
      boolean takesSmall = large.isEmpty() || (smallIsNext && !small.isEmpty());
      smallIsNext = !takesSmall;
      return takesSmall ? takeSmall() : List.of(large.remove());
    } finally {
      lock.unlock();
    }
  }

  private List<Pending> takeSmall() {
    List<Pending> batch = new ArrayList<>();
    ServedModel model = small.element().query.model();
    for (int rows = 0; !small.isEmpty(); batch.add(small.remove())) {
      Query next = small.element().query;
      rows += next.rows().rows();
      if (!next.model().equals(model) || rows > model.batchRows()) {
        break;
      }
    }
    return batch;
  }

  private void answer(List<Pending> batch) {
    if (batch.isEmpty()) {
      return;
    }
    ServedModel.Pass pass = batch.get(0).query.model().newPass();
    List<Slice> slices = encode(batch, pass);
    if (slices.isEmpty()) {
      return;
    }
    try {
      pass.run();
    } catch (RuntimeException e) {
      // A user's module may refuse some row, and only a pass for each query can tell whose.
      if (slices.size() > 1) {
        slices.forEach(slice -> answer(List.of(slice.of())));
      } else {
        slices.get(0).of().outcome.completeExceptionally(e);
      }
      return;
    }
    metrics.countBatch(slices.stream().mapToInt(Slice::rows).sum());
    for (int place = 0; place < slices.size(); place++) {
      deliver(slices.get(place), pass, place);
    }
  }

  /** Each is encoded alone, so that a bad cell fails only its own query. */
  private static List<Slice> encode(List<Pending> batch, ServedModel.Pass pass) {
    List<Slice> slices = new ArrayList<>(batch.size());
    for (Pending pending : batch) {
      try {
        slices.add(new Slice(pending, pass.add(pending.nextRows(), pending.query.answers())));
      } catch (RuntimeException | Error e) {
        pending.outcome.completeExceptionally(e);
      }
    }
    return slices;
  }

  private void deliver(Slice slice, ServedModel.Pass pass, int place) {
    Pending pending = slice.of();
    try {
      pass.deliver(place);
    } catch (Refusal e) {
      pending.outcome.completeExceptionally(e);
      return;
    }
    metrics.countIssues(slice.taken().issues());
    pending.answered += slice.rows();
    if (pending.answered < pending.query.rows().rows()) {
      enqueue(large, pending);
    } else {
      pending.outcome.complete(null);
    }
  }
}
