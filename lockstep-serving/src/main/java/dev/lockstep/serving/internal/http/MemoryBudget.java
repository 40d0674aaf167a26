package dev.lockstep.serving.internal.http;

import dev.lockstep.serving.internal.batching.Refusal;
import java.util.concurrent.atomic.AtomicLong;

/** Counts the bytes of the heap that requests hold. Any number of threads may use it. */
final class MemoryBudget {
  private final long limit;
  private final AtomicLong used = new AtomicLong();

  MemoryBudget(long limit) {
    this.limit = limit;
  }

  /**
   * Lets a request that has {@code held} so many bytes hold the {@code wanted} ones, or refuses.
   * The {@code small} requests have a quarter of the budget to themselves.
   */
  void resize(long held, long wanted, boolean small) {
    long most = small ? limit : limit / 4 * 3;
    if (wanted > most && wanted > held) {
      throw Refusal.tooLarge("the request needs more memory than this server has; send fewer rows");
    }
    if (used.addAndGet(wanted - held) > most && wanted > held) {
      used.addAndGet(held - wanted);
      throw Refusal.unavailable("the server has no memory left for this request; try again");
    }
  }

  long used() {
    return used.get();
  }
}
