package dev.lockstep.internal;

import java.time.Duration;

/**
 * A clock that stands still while this process is suspended. A scheduler may suspend a whole job,
 * and no peer has then been silent. Every limit on a peer's silence is measured with it.
 */
public final class RunningTime {
  private static final Duration TICK = Duration.ofMillis(100);

  /** A longer gap between two readings was a suspension, and counts for this much. */
  private static final long LONGEST_GAP = Duration.ofMillis(250).toNanos();

  private static long readAt = System.nanoTime();
  private static long nanos;

  static {
    Daemons.start(
        "clock",
        () -> {
          while (true) {
            Daemons.pause(TICK);
            now();
          }
        });
  }

  private RunningTime() {}

  /** In nanoseconds, from an arbitrary origin. */
  public static synchronized long now() {
    long time = System.nanoTime();
    nanos += Math.min(time - readAt, LONGEST_GAP);
    readAt = time;
    return nanos;
  }

  /** Whether more than {@code limit} has passed since a reading of {@link #now}. */
  public static boolean hasPassed(Duration limit, long since) {
    return Duration.ofNanos(now() - since).compareTo(limit) > 0;
  }
}
