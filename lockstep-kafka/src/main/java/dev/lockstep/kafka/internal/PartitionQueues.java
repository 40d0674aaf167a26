package dev.lockstep.kafka.internal;

import dev.lockstep.LockstepException;
import dev.lockstep.data.internal.Samples;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What one rank has read and not yet trained on, between its reader and its loop. A partition's
 * progress moves only as entries leave its queue, so it never passes a sample that is not drawn.
 */
final class PartitionQueues {
  /** What lies at an offset. */
  sealed interface Entry {
    long offset();
  }

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Sample(long offset, byte[] bytes) implements Entry {}

  record Malformed(long offset, String problem) implements Entry {}

  record Tombstone(long offset) implements Entry {}

  /**
   * The last of some offsets that hold no record. Retention has removed so many of them, {@code
   * lost}.
   */
  record Gap(long offset, long lost) implements Entry {}

  private final int capacity;
  private final Duration batchWait;
  private final Consumer<String> onMalformed;
  private final Map<Integer, PartitionProgress> progress = new TreeMap<>();
  private final Map<Integer, Deque<Entry>> queues = new HashMap<>();

  /** The partitions that have samples, in the order of their turns. */
  private final Deque<Integer> turns = new ArrayDeque<>();

  private int entries;
  private int samples;
  private long waitingSince;
  private long lag;
  private boolean ended;
  private String lastProblem = "";
  private @Nullable Throwable failure;

  /** It holds about twice its {@code capacity} at most. */
  PartitionQueues(int capacity, Duration batchWait, Consumer<String> onMalformed) {
    this.capacity = capacity;
    this.batchWait = batchWait;
    this.onMalformed = onMalformed;
  }

  synchronized void begin(int partition, PartitionProgress from, long left) {
    progress.put(partition, from);
    lag += left;
  }

  /** One that has less than its part may always read, so that batches mix all partitions. */
  synchronized boolean hasRoom(int partition) {
    return entries < capacity || queue(partition).size() * (long) queues.size() < capacity;
  }

  /**
   * Adds entries by partition, and notes how the reader stands after them.
   *
   * @param left the offsets that it knows to be unread
   */
  synchronized void add(Map<Integer, List<Entry>> read, long left, boolean hasEnded) {
    waitingSince = samples == 0 ? System.nanoTime() : waitingSince;
    for (Map.Entry<Integer, List<Entry>> each : read.entrySet()) {
      boolean hadTurn = !queue(each.getKey()).isEmpty();
      queue(each.getKey()).addAll(each.getValue());
      entries += each.getValue().size();
      samples += (int) each.getValue().stream().filter(Sample.class::isInstance).count();
      if (!hadTurn) {
        passOverOthers(each.getKey());
      }
    }
    lag = left;
    ended = hasEnded;
    notifyAll();
  }

  synchronized void abort(Throwable cause) {
    failure = cause;
    notifyAll();
  }

  /** It is full, so that a short batch is taken, also once samples have waited for long enough. */
  synchronized Samples.Level level() {
    boolean overdue = samples > 0 && System.nanoTime() - waitingSince >= batchWait.toNanos();
    return new Samples.Level(samples, samples, overdue || entries >= capacity, ended);
  }

  /** As {@link Samples#await}. */
  synchronized Samples.Level await(long wanted, Duration most) {
    long end = System.nanoTime() + most.toNanos();
    try {
      while (samples < wanted && !ended && failure == null && System.nanoTime() < end) {
        TimeUnit.NANOSECONDS.timedWait(this, end - System.nanoTime());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LockstepException("interrupted while waiting for records", e);
    }
    if (failure instanceof Error error) {
      throw error;
    } else if (failure instanceof RuntimeException thrown) {
      throw thrown;
    }
    return level();
  }

  /** One from each partition in turn. */
  synchronized List<byte[]> draw(long count) {
    List<byte[]> drawn = new ArrayList<>();
    while (drawn.size() < count) {
      int partition = turns.remove();
      drawn.add(((Sample) take(partition)).bytes());
      samples--;
      passOverOthers(partition);
    }
    waitingSince = count > 0 ? System.nanoTime() : waitingSince;
    return drawn;
  }

  synchronized Map<Integer, PartitionProgress> progress() {
    return new TreeMap<>(progress);
  }

  synchronized RecordCounts counts() {
    return RecordCounts.of(progress.values(), lag + entries, lastProblem);
  }

  /** Leaves the queue empty, or with a sample first and a turn to give it. */
  private void passOverOthers(int partition) {
    Deque<Entry> queue = queue(partition);
    while (!queue.isEmpty() && !(queue.peek() instanceof Sample)) {
      if (take(partition) instanceof Malformed malformed) {
        lastProblem = malformed.problem();
        onMalformed.accept(lastProblem);
      }
    }
    if (!queue.isEmpty()) {
      turns.add(partition);
    }
  }

  private Entry take(int partition) {
    Entry entry = queue(partition).remove();
    entries--;
    // One that was added to the topic during the run starts at 0.
    progress.put(
        partition,
        progress.computeIfAbsent(partition, added -> PartitionProgress.from(0)).after(entry));
    return entry;
  }

  private Deque<Entry> queue(int partition) {
    return queues.computeIfAbsent(partition, first -> new ArrayDeque<>());
  }
}
