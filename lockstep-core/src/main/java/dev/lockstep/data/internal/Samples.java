package dev.lockstep.data.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a {@code StreamBuffer} holds, with the record of what has come and how often it was used. It
 * is thread-safe.
 */
public final class Samples {
  public static final long NO_SOURCE = Long.MIN_VALUE;

  /** What a reservoir offers while more may come. */
  public static final long ENDLESS = Integer.MAX_VALUE;

  private static final SampleLayout UNKNOWN = new SampleLayout(List.of());

  public enum Policy {
    FIFO,
    FIRO,
    RESERVOIR
  }

  /**
   * How things stand. Until the next draw, no fewer can be drawn, unless a reservoir ends.
   *
   * @param full whether a put would wait
   */
  public record Level(int size, long available, boolean full, boolean ended) {}

  private static final class Sample {
    final long source;
    final int index;
    final byte[] bytes;
    long uses;

    Sample(long source, int index, byte[] bytes, long uses) {
      this.source = source;
      this.index = index;
      this.bytes = bytes;
      this.uses = uses;
    }
  }

  private final Policy policy;
  private final int capacity;
  private final int watermark;
  private final int draws;
  private final Deque<Sample> queue = new ArrayDeque<>();
  private final List<Sample> unseen = new ArrayList<>();
  private final List<Sample> seen = new ArrayList<>();
  private final Map<Long, BitSet> arrived = new HashMap<>();

  /** For the samples that have left, how many were used so many times. */
  private final Map<Long, Long> retired = new TreeMap<>();

  private SampleLayout layout = UNKNOWN;
  private SplittableRandom random = new SplittableRandom(0);
  private boolean ended;

  /** How often those that it holds are still to be drawn, in all. */
  private long drawsLeft;

  private @Nullable RuntimeException failure;

  public Samples(Policy policy, int capacity, int watermark, int draws) {
    this.policy = policy;
    this.capacity = Require.positive("capacity", capacity);
    this.watermark = (int) Require.atLeast("watermark", watermark, 0);
    this.draws = Require.positive("pseudo_epochs", draws);
    Require.that(
        watermark <= capacity,
        "the watermark, " + watermark + ", is above the capacity, " + capacity);
  }

  public static Samples of(SampleHolder buffer) {
    return buffer.samples;
  }

  public synchronized void seed(long seed) {
    random = new SplittableRandom(seed);
  }

  /** See {@code StreamBuffer.put}. It takes over the bytes. */
  public synchronized boolean put(long source, int index, SampleLayout given, byte[] bytes) {
    Require.atLeast("a sample's index", index, 0);
    adopt(given);
    while (isFull() && !ended && !hasArrived(source, index)) {
      pause(Duration.ofDays(1));
    }
    if (hasArrived(source, index)) {
      return false;
    } else if (ended) {
      throw new LockstepException("the stream has ended, and takes no more samples");
    }
    while (size() >= capacity) {
      retire(remove(seen, random.nextInt(seen.size())));
    }
    admit(new Sample(source, index, bytes, 0));
    notifyAll();
    return true;
  }

  public synchronized void end() {
    ended = true;
    notifyAll();
  }

  public synchronized void abort(RuntimeException cause) {
    failure = failure == null ? cause : failure;
    end();
  }

  public synchronized Level level() {
    return new Level(size(), available(), isFull(), ended);
  }

  /**
   * Waits this long at most for so many to be available, or for a state in which no more will be.
   * Throws if it was aborted.
   */
  public synchronized Level await(long wanted, Duration most) {
    long end = System.nanoTime() + most.toNanos();
    while (available() < wanted && !isFull() && !ended && System.nanoTime() < end) {
      pause(Duration.ofNanos(end - System.nanoTime()));
    }
    if (failure != null) {
      throw failure;
    }
    return level();
  }

  /** So many, or as many as are available. */
  public synchronized List<byte[]> draw(long count) {
    List<byte[]> drawn = new ArrayList<>();
    for (long left = Math.min(count, available()); left > 0; left--) {
      Sample sample = next();
      sample.uses++;
      drawsLeft--;
      if (policy == Policy.RESERVOIR ? ended : sample.uses >= draws) {
        retire(sample);
      } else {
        seen.add(sample);
      }
      drawn.add(sample.bytes);
    }
    notifyAll();
    return drawn;
  }

  public synchronized SampleLayout layout() {
    return layout;
  }

  /** Of all samples that it has admitted, how many were used so many times. */
  public synchronized Map<Long, Long> uses() {
    Map<Long, Long> uses = new TreeMap<>(retired);
    held().forEach(sample -> uses.merge(sample.uses, 1L, Long::sum));
    return uses;
  }

  /** {@code docs/formats.md} describes it. */
  public synchronized byte[] snapshot() {
    Packet out = new Packet().put(arrived.size());
    arrived.forEach((source, indices) -> out.put(source.longValue()).put(indices.toByteArray()));
    layout.write(out).put(retired.size());
    retired.forEach((uses, count) -> out.put(uses.longValue()).put(count.longValue()));
    held()
        .forEach(
            sample -> out.put(sample.source).put(sample.index).put(sample.bytes).put(sample.uses));
    return out.bytes();
  }

  /**
   * Learns from all ranks' snapshots what has arrived, and takes the samples of those that are its
   * {@code own}, though they be more than its capacity. Samples that were put earlier, and that a
   * snapshot knows, are dropped.
   */
  public synchronized void restore(List<byte[]> snapshots, IntPredicate own) {
    List<Packet.Reader> readers = snapshots.stream().map(Packet.Reader::new).toList();
    List<Sample> early = held().toList();
    Stream.of(queue, unseen).forEach(Collection::clear);
    arrived.clear();
    drawsLeft = 0;
    for (Packet.Reader in : readers) {
      for (long left = in.whole(); left > 0; left--) {
        arrived.computeIfAbsent(in.whole(), first -> new BitSet()).or(BitSet.valueOf(in.bytes()));
      }
    }
    IntStream.range(0, readers.size())
        .filter(own)
        .mapToObj(readers::get)
        .forEach(this::takeSamples);
    early.stream().filter(sample -> !hasArrived(sample.source, sample.index)).forEach(this::admit);
    notifyAll();
  }

  private void takeSamples(Packet.Reader in) {
    adopt(SampleLayout.read(in));
    for (long left = in.whole(); left > 0; left--) {
      retired.merge(in.whole(), in.whole(), Long::sum);
    }
    while (in.hasMore()) {
      add(new Sample(in.whole(), (int) in.whole(), in.bytes(), in.whole()));
    }
  }

  private void admit(Sample sample) {
    if (sample.source != NO_SOURCE) {
      arrived.computeIfAbsent(sample.source, first -> new BitSet()).set(sample.index);
    }
    add(sample);
  }

  private void adopt(SampleLayout given) {
    layout = layout.equals(UNKNOWN) ? given : layout;
    if (!given.equals(layout) && !given.equals(UNKNOWN)) {
      throw new BadInputException(
          "a sample has " + given.parts() + ", but the first had " + layout.parts());
    }
  }

  private void add(Sample sample) {
    drawsLeft += Math.max(1, draws - sample.uses);
    (policy == Policy.FIFO ? queue : sample.uses == 0 ? unseen : seen).add(sample);
  }

  private Sample next() {
    if (policy == Policy.FIFO) {
      return queue.remove();
    }
    int place = random.nextInt(size());
    return place < unseen.size() ? remove(unseen, place) : remove(seen, place - unseen.size());
  }

  private long available() {
    int least = ended ? 1 : Math.max(1, watermark);
    return size() < least
        ? 0
        : switch (policy) {
          case FIFO -> size();
          // However the draws fall, it stays at the watermark for this many.
          case FIRO -> Math.max(size() - least + 1L, drawsLeft - (least - 1L) * draws);
          case RESERVOIR -> ended ? size() : ENDLESS;
        };
  }

  private boolean isFull() {
    return (policy == Policy.RESERVOIR ? unseen.size() : size()) >= capacity;
  }

  private int size() {
    return queue.size() + unseen.size() + seen.size();
  }

  private Stream<Sample> held() {
    return Stream.of(queue, unseen, seen).flatMap(Collection::stream);
  }

  private boolean hasArrived(long source, int index) {
    BitSet indices = arrived.get(source);
    return indices != null && indices.get(index);
  }

  private void retire(Sample sample) {
    retired.merge(sample.uses, 1L, Long::sum);
  }

  private synchronized void pause(Duration time) {
    try {
      TimeUnit.NANOSECONDS.timedWait(this, time.toNanos());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LockstepException("interrupted while waiting for a stream's buffer", e);
    }
  }

  /** Order does not matter in these lists. */
  private static Sample remove(List<Sample> list, int place) {
    Collections.swap(list, place, list.size() - 1);
    return list.remove(list.size() - 1);
  }
}
