package dev.lockstep.kafka.internal;

import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.jobs.internal.settings.TopicSection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;

/**
 * Reads some of a topic's partitions, on one thread. A consumer waits for dead brokers for ever, so
 * this asks them each second where the partitions end, which also tells it of new ones.
 */
final class TopicCursor implements AutoCloseable {
  private static final Duration LOOK_EVERY = Duration.ofSeconds(1);
  private static final Duration POLL = Duration.ofMillis(100);

  /** While some partitions are paused, whose turn may come at any time. */
  private static final Duration BRIEF_POLL = Duration.ofMillis(5);

  /** Where all of a topic's partitions start, and where they ended then. */
  record Span(String id, Map<Integer, Long> starts, Map<Integer, Long> ends) {}

  /**
   * A partition's next records, which may be none. Compaction and transactions leave gaps between
   * them, and after them up to {@code next}. Retention has removed so many offsets, {@code lost}.
   */
  record Fetch(int partition, List<ConsumerRecord<byte[], byte[]>> records, long next, long lost) {}

  private final TopicClient client;
  private final TopicSection topic;
  private final String id;
  private final IntPredicate own;
  private final Consumer<Notice> notes;
  private final KafkaConsumer<byte[], byte[]> consumer;
  private final Map<Integer, Long> positions = new TreeMap<>();
  private final Map<Integer, Long> ends = new TreeMap<>();
  private long lookedAt = RunningTime.now();
  private long changedAt = lookedAt;
  private long servedAt = lookedAt;

  TopicCursor(TopicClient client, Span span, IntPredicate own, Consumer<Notice> notes) {
    this.client = client;
    this.own = own;
    this.notes = notes;
    topic = client.topic;
    id = span.id();
    consumer = client.newConsumer();
    ends.putAll(span.ends());
    ends.keySet().removeIf(partition -> !own.test(partition));
    follow(span.starts());
  }

  Set<Integer> partitions() {
    return positions.keySet();
  }

  /** How many offsets are known to be left in a partition. */
  long lag(int partition) {
    return Math.max(0, ends.getOrDefault(partition, 0L) - positions.getOrDefault(partition, 0L));
  }

  long lag() {
    return partitions().stream().mapToLong(this::lag).sum();
  }

  /** Whether it has read all that the job is to. An idle topic may yet wake. */
  boolean hasEnded() {
    return switch (topic.until()) {
      case NEVER -> false;
      case LATEST -> lag() == 0;
      case IDLE -> lag() == 0 && lookedAt - changedAt >= topic.idle().toNanos();
    };
  }

  /** Waits a moment for records of the {@code wanted} partitions. */
  List<Fetch> poll(IntPredicate wanted) {
    if (RunningTime.hasPassed(LOOK_EVERY, lookedAt)) {
      look();
    }
    Map<Boolean, List<Integer>> isFetched =
        partitions().stream()
            .collect(Collectors.partitioningBy(each -> wanted.test(each) && !isDone(each)));
    List<Integer> fetched = isFetched.getOrDefault(true, List.of());
    List<Integer> paused = isFetched.getOrDefault(false, List.of());
    Duration wait = paused.stream().allMatch(this::isDone) ? POLL : BRIEF_POLL;
    List<Fetch> fetches = List.of();
    if (fetched.isEmpty()) {
      Daemons.pause(wait);
    } else {
      consumer.pause(paused.stream().map(client::partition).toList());
      consumer.resume(fetched.stream().map(client::partition).toList());
      fetches = fetch(wait);
    }
    fetches.forEach(each -> positions.put(each.partition(), each.next()));
    changedAt = fetches.isEmpty() ? changedAt : RunningTime.now();
    if (!fetches.isEmpty() || fetched.stream().allMatch(each -> lag(each) == 0)) {
      servedAt = RunningTime.now();
    } else if (RunningTime.hasPassed(topic.timeout(), servedAt)) {
      throw client.explained(new TimeoutException());
    }
    return fetches;
  }

  @Override
  public void close() {
    boolean interrupted = Thread.interrupted();
    try {
      consumer.close(CloseOptions.timeout(Duration.ZERO));
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private boolean isBounded() {
    return topic.until() == TopicSection.Until.LATEST;
  }

  private boolean isDone(int partition) {
    return isBounded() && lag(partition) == 0;
  }

  private List<Fetch> fetch(Duration wait) {
    ConsumerRecords<byte[], byte[]> polled;
    try {
      polled = consumer.poll(wait);
    } catch (OffsetOutOfRangeException e) {
      List<Fetch> skips = new ArrayList<>();
      e.offsetOutOfRangePartitions()
          .forEach((partition, offset) -> skips.add(skipLost(partition.partition(), offset)));
      return skips;
    } catch (KafkaException e) {
      throw client.explained(e);
    }
    List<Fetch> fetches = new ArrayList<>();
    for (var next : polled.nextOffsets().entrySet()) {
      int partition = next.getKey().partition();
      long end = isBounded() ? ends.getOrDefault(partition, 0L) : Long.MAX_VALUE;
      fetches.add(
          new Fetch(
              partition,
              polled.records(next.getKey()).stream().filter(each -> each.offset() < end).toList(),
              Math.min(end, next.getValue().offset()),
              0));
    }
    return fetches;
  }

  /** Throws, unless the job allows for records that are gone. */
  private Fetch skipLost(int partition, long offset) {
    client.requireSame(client.describe(), id);
    long first = client.earliest(List.of(partition)).getOrDefault(partition, 0L);
    Require.that(offset < first, truncated(topic, partition, offset));
    String lost =
        "retention has removed the offsets %s to %s of partition %s of %s before they were trained on"
            .formatted(offset, first - 1, partition, topic);
    Require.that(
        topic.skipLost(), lost + ". To go on without them, set data.kafka.skip_lost to true.");
    notes.accept(Notice.warning(lost + "; going on without them"));
    consumer.seek(client.partition(partition), first);
    return new Fetch(partition, List.of(), first, first - offset);
  }

  /** For a partition that no longer reaches an offset that has been read. */
  static String truncated(TopicSection topic, int partition, long offset) {
    return "partition %s of %s ends before offset %s, which the run has reached, so the brokers have lost records. Start a new run, with this one's folder as model.init."
        .formatted(partition, topic, offset);
  }

  private void look() {
    long start = RunningTime.now();
    TopicClient.Description now = client.describe();
    client.requireSame(now, id);
    if (!isBounded()) {
      Map<Integer, Long> added = new TreeMap<>();
      now.partitions().stream()
          .filter(partition -> own.test(partition) && !positions.containsKey(partition))
          .forEach(partition -> added.put(partition, 0L));
      added
          .keySet()
          .forEach(each -> notes.accept(Notice.info(topic + " has gained partition " + each)));
      follow(added);
      ends.putAll(client.latest(partitions()));
    }
    // Brokers that have just come back get the whole deadline to serve records.
    servedAt += RunningTime.now() - start;
    lookedAt = start;
  }

  private void follow(Map<Integer, Long> starts) {
    Map<Integer, Long> mine = new TreeMap<>(starts);
    mine.keySet().removeIf(partition -> !own.test(partition));
    if (!mine.isEmpty()) {
      positions.putAll(mine);
      consumer.assign(partitions().stream().map(client::partition).toList());
      mine.forEach((partition, offset) -> consumer.seek(client.partition(partition), offset));
    }
  }
}
