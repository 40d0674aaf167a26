package dev.lockstep.jobs.internal.table;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Daemons;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/**
 * Tasks that run on a pool, and whose results one thread takes in the order in which it added them.
 * A failure is thrown in its turn, so the first error in a file is the one reported.
 */
final class OrderedTasks<T> {
  private final Executor pool;
  private final Deque<CompletableFuture<T>> results = new ArrayDeque<>();

  OrderedTasks(Executor pool) {
    this.pool = pool;
  }

  void add(Supplier<T> task) {
    results.add(CompletableFuture.supplyAsync(task, pool));
  }

  int size() {
    return results.size();
  }

  /**
   * Waits for the oldest. Tasks only compute and use the disk, so the caller's watchdog suffices.
   */
  T take() {
    CompletableFuture<T> oldest = results.remove();
    try {
      return oldest.get();
    } catch (ExecutionException e) {
      return Daemons.result(oldest);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LockstepException("interrupted while reading", e);
    }
  }
}
