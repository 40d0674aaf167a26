package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Timeline;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** How far the replicas of one rank have come with one step, and what has been sent for it. */
final class BucketProgress {
  final long number;
  private final RankMessages messages;
  private final int replicas;
  private final Map<Integer, StepHeader> opened = new TreeMap<>();
  private final Map<Integer, List<Gradients>> gradients = new TreeMap<>();

  /** For each bucket, how many replicas have their gradients ready. */
  private final int[] ready;

  /** For each bucket, how many replicas have added up their slice. */
  private final int[] summed;

  private final List<CompletableFuture<Boolean>> sent = new ArrayList<>();
  private @Nullable CompletableFuture<RankMessages.Headers> header;

  BucketProgress(long number, RankMessages messages, int replicas) {
    this.number = number;
    this.messages = messages;
    this.replicas = replicas;
    ready = new int[messages.buckets.size()];
    summed = new int[messages.buckets.size()];
  }

  @SuppressWarnings("FutureReturnValueIgnored") // It is kept, and awaited later.
  synchronized void open(int replica, StepHeader own) {
    opened.put(replica, own);
    if (messages.overlaps && opened.size() == replicas) {
      sendHeader();
    }
  }

  /** Sends it without a trailer, unless it is on its way. Every replica must have opened. */
  synchronized CompletableFuture<RankMessages.Headers> sendHeader() {
    if (header == null) {
      StepHeader own = ownHeader();
      header = messages.group.submit(() -> messages.exchangeHeaders(own, null));
    }
    return header;
  }

  /** For replica 0, once all have finished backward. */
  RankMessages.Headers awaitHeaders(StepTrailer trailer) {
    CompletableFuture<RankMessages.Headers> underWay;
    synchronized (this) {
      underWay = header;
    }
    return underWay != null
        ? Timeline.during(Timeline.Phase.WAITING, () -> messages.group.await(underWay))
        : messages.group.call(() -> messages.exchangeHeaders(ownHeader(), trailer));
  }

  synchronized void offer(int replica, List<Gradients> all) {
    gradients.put(replica, all);
  }

  synchronized void markReady(int bucket) {
    ready[bucket]++;
  }

  /** What makes up a bucket, if it can be added up now. */
  synchronized Optional<List<Contribution>> contributionsTo(int bucket) {
    if (ready[bucket] < replicas || header == null || !header.isDone()) {
      return Optional.empty();
    }
    StepHeader total = Daemons.result(header).total();
    return Votes.halt(total.votes())
        ? Optional.empty()
        : Optional.of(
            Contribution.of(
                gradients.values().stream().flatMap(List::stream).toList(), total.loss()));
  }

  /**
   * The last replica to call this sends the bucket. Each takes the buckets in order, so they leave
   * in order. The final one is left to {@link #finishBuckets}, which saves waking a thread.
   */
  synchronized void markSummed(int bucket) {
    if (++summed[bucket] == replicas && bucket < summed.length - 1) {
      sent.add(messages.group.submit(() -> messages.sendBucket(bucket)));
    }
  }

  /** For replica 0, inside a call of the group, once all have added up all buckets. */
  synchronized void finishBuckets() {
    sent.forEach(Daemons::result);
    if (summed.length > 0) {
      messages.sendBucket(summed.length - 1);
    }
  }

  private synchronized StepHeader ownHeader() {
    return StepHeader.of(List.copyOf(opened.values()));
  }
}
