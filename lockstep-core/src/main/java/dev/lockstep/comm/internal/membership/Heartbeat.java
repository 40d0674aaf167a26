package dev.lockstep.comm.internal.membership;

import dev.lockstep.internal.Daemons;
import java.time.Duration;
import java.util.concurrent.Future;

/** The pace at which a process shows that it lives, and looks whether its peers do. */
public final class Heartbeat {
  public static final Duration PERIOD = Duration.ofMillis(250);

  private Heartbeat() {}

  /**
   * Runs {@code beat} until {@code end}, on a thread of its own, so that long work is no silence.
   */
  public static void start(String name, Future<?> end, Runnable beat) {
    Daemons.start(
        name,
        () -> {
          while (!Daemons.endsWithin(end, PERIOD)) {
            beat.run();
          }
        });
  }
}
