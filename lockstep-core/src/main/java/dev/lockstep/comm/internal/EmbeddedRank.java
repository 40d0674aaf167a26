package dev.lockstep.comm.internal;

import dev.lockstep.internal.Notice;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * A rank that is one thread of another program's process, such as a Spark executor. The process's
 * environment says nothing of it, so code on that thread finds its ranks here.
 *
 * @param lines takes what the user should see
 */
public record EmbeddedRank(Group group, Consumer<Notice> lines) {
  private static final ThreadLocal<EmbeddedRank> OF_THREAD = new ThreadLocal<>();

  public static Optional<EmbeddedRank> ofThread() {
    return Optional.ofNullable(OF_THREAD.get());
  }

  /** Runs {@code work} as this rank. An exception becomes the whole job's failure. */
  public <T> T run(Supplier<T> work) {
    OF_THREAD.set(this);
    try {
      return group.guard(work);
    } finally {
      OF_THREAD.remove();
    }
  }
}
