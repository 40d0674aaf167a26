package dev.lockstep.internal;

import java.util.Arrays;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Where one replica's time goes. Its thread notes each change of phase, and any thread may drain
 * it.
 */
@SuppressWarnings("EnumOrdinal") // Phases are numbered only within one run.
public final class Timeline {
  /** Enough for several thousand steps. The totals go on after it. */
  public static final int MOST_SPANS = 100_000;

  static final int PHASE_BITS = 3;

  private static final ThreadLocal<@Nullable Timeline> OF_THREAD = new ThreadLocal<>();

  /** What a replica does. */
  public enum Phase {
    DATA,
    COMPUTE,
    /** For another replica or rank. */
    WAITING,
    COMMUNICATION,
    OPTIMIZER,
    /** With all that it takes. */
    VALIDATION,
    /** Listeners and checkpoints, with all that they take. */
    OTHER
  }

  private final long origin = System.nanoTime();
  private final long[] totals = new long[Phase.values().length];
  private Phase phase = Phase.COMPUTE;
  private long since = origin;

  /** Each is the end of a span, with its phase in the low bits. */
  private long[] spans = new long[64];

  private int undrained;
  private int noted;

  /** Makes it this thread's, from now on. */
  public synchronized void attach() {
    OF_THREAD.set(this);
    since = System.nanoTime();
  }

  /** The time that a thread spends in a phase. */
  public interface Span extends AutoCloseable {
    @Override
    void close();
  }

  /** Counts the time until the result is closed under a phase, if this thread has a timeline. */
  public static Span open(Phase phase) {
    Timeline own = OF_THREAD.get();
    if (own == null
        || own.phase == phase
        || own.phase == Phase.VALIDATION
        || own.phase == Phase.OTHER) {
      return () -> {};
    }
    Phase outer = own.phase;
    own.enter(phase);
    return () -> own.enter(outer);
  }

  public static <T> T during(Phase phase, Supplier<T> work) {
    try (Span span = open(phase)) {
      return work.get();
    }
  }

  /** As {@link #during}, but a caller that waits, or waits for data, knows better what it is. */
  public static <T> T unlessWaiting(Phase phase, Supplier<T> work) {
    Timeline own = OF_THREAD.get();
    return own != null && (own.phase == Phase.WAITING || own.phase == Phase.DATA)
        ? work.get()
        : during(phase, work);
  }

  /** For a {@link TimelineSummary}: the totals, and perhaps the spans since the last call. */
  public synchronized byte[] drain(boolean withSpans) {
    long[] ended = Arrays.copyOf(spans, withSpans ? undrained : 0);
    undrained = 0;
    return new Packet().put(System.nanoTime() - origin).put(totals).put(ended).bytes();
  }

  private synchronized void enter(Phase next) {
    long now = System.nanoTime();
    totals[phase.ordinal()] += now - since;
    if (noted < MOST_SPANS) {
      noted++;
      spans = undrained < spans.length ? spans : Arrays.copyOf(spans, 2 * undrained);
      spans[undrained++] = (now - origin) << PHASE_BITS | phase.ordinal();
    }
    phase = next;
    since = now;
  }
}
