package dev.lockstep.cluster;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;

/**
 * How one process uses its cores.
 *
 * @param replicas the threads that each train on a slice of the batch
 * @param threads the threads that each replica's operations use
 * @param cores the cores that the process may use
 */
public record Layout(int replicas, int threads, int cores) {
  /** The most replicas of a process, and threads of a replica. */
  public static final int MOST = 1024;

  public Layout {
    Require.positive("replicas", replicas);
    Require.that(replicas <= MOST, "replicas must be at most " + MOST + ", not " + replicas);
    Require.positive("threads", threads);
    Require.that(threads <= MOST, "threads must be at most " + MOST + ", not " + threads);
  }

  @Override
  public String toString() {
    String threaded =
        Spelling.count(replicas, "replica") + " of " + Spelling.count(threads, "thread");
    String warning = replicas * threads > cores ? " (oversubscribed)" : "";
    return threaded + " on " + Spelling.count(cores, "core") + warning;
  }
}
