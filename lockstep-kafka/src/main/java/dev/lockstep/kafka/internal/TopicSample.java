package dev.lockstep.kafka.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.settings.TopicSection;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.survey.Profile;
import dev.lockstep.jobs.internal.survey.SampleProfiling;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.jobs.internal.training.Topics;
import dev.lockstep.model.internal.cells.Chunk;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntPredicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** A topic's first records, in equal parts from its partitions, and the survey of them. */
final class TopicSample {
  /** Of a topic that may still grow, fewer than this are not worth fitting the columns on. */
  private static final int FEWEST = 1000;

  private static final Duration FIRST_NEWS = Duration.ofSeconds(2);
  private static final Duration LATER_NEWS = Duration.ofMinutes(1);

  private final TopicClient client;
  private final TopicSection topic;
  private final DataSection wanted;
  private final Consumer<Notice> notes;
  private final Map<Integer, List<ConsumerRecord<byte[], byte[]>>> records = new TreeMap<>();
  private long unread;

  TopicSample(TopicClient client, DataSection wanted, Consumer<Notice> notes) {
    this.client = client;
    this.wanted = wanted;
    this.notes = notes;
    topic = client.topic;
  }

  /** As {@link Topics#survey}. */
  Optional<Profile> survey(boolean optional) {
    int least = Math.min(FEWEST, topic.sample());
    try (TopicCursor cursor = new TopicCursor(client, span(), partition -> true, notes)) {
      read(cursor, optional ? 0 : least);
      unread = cursor.lag();
    }
    if (optional && size() < least) {
      return Optional.empty();
    }
    Require.that(size() > 0, topic + " has no records to train on");
    List<ParsedRecords> parsed = new ArrayList<>();
    long each = quota(partition -> false);
    records.forEach(
        (partition, own) ->
            parsed.add(new ParsedRecords(partition, own.stream().limit(each).toList(), wanted)));
    return Optional.of(profile(parsed));
  }

  /** A run that starts at the end is fitted on the records just before it. */
  private TopicCursor.Span span() {
    TopicClient.Description now = client.describe();
    boolean atEnd = topic.start().equals(TopicSection.LATEST);
    Map<Integer, Long> starts =
        atEnd ? client.earliest(now.partitions()) : client.starts(now.partitions());
    Map<Integer, Long> ends = client.latest(now.partitions());
    if (atEnd) {
      long[] held =
          now.partitions().stream()
              .mapToLong(each -> ends.getOrDefault(each, 0L) - starts.getOrDefault(each, 0L))
              .toArray();
      long back = quota(held, topic.sample());
      ends.forEach((partition, end) -> starts.merge(partition, end - back, Math::max));
    }
    return new TopicCursor.Span(now.id(), starts, ends);
  }

  private void read(TopicCursor cursor, int least) {
    long toldAt = RunningTime.now();
    Duration silence = FIRST_NEWS;
    while (true) {
      cursor.partitions().forEach(this::recordsOf);
      long each = quota(partition -> cursor.lag(partition) > 0);
      IntPredicate lacks = partition -> recordsOf(partition).size() < each;
      boolean caughtUp =
          cursor.partitions().stream().noneMatch(one -> lacks.test(one) && cursor.lag(one) > 0);
      if (caughtUp && (size() >= least || cursor.hasEnded())) {
        return;
      } else if (caughtUp && RunningTime.hasPassed(silence, toldAt)) {
        String news =
            String.format(
                Locale.ROOT,
                "%s has %s so far; waiting for %,d to fit the columns on (data.kafka.sample)",
                topic,
                Spelling.count(size(), "record"),
                least);
        notes.accept(Notice.info(news));
        toldAt = RunningTime.now();
        silence = LATER_NEWS;
      }
      for (TopicCursor.Fetch fetch : cursor.poll(lacks)) {
        fetch.records().stream()
            .filter(record -> record.value() != null)
            .forEach(recordsOf(fetch.partition())::add);
      }
    }
  }

  /** What each partition is to give, where those that {@code mayGrow} can give any number. */
  private long quota(IntPredicate mayGrow) {
    return quota(
        records.keySet().stream()
            .mapToLong(each -> mayGrow.test(each) ? topic.sample() : recordsOf(each).size())
            .toArray(),
        topic.sample());
  }

  /** The least number that makes the total, if each gives so many or else all that it holds. */
  static long quota(long[] held, long total) {
    long[] sorted = Arrays.stream(held).sorted().toArray();
    long left = total;
    for (int done = 0; done < sorted.length; done++) {
      long equal = -Math.floorDiv(-left, sorted.length - done);
      if (sorted[done] >= equal) {
        return equal;
      }
      left -= sorted[done];
    }
    return total;
  }

  /** A record that the survey refuses is left out, and the others are surveyed again. */
  private Profile profile(List<ParsedRecords> parsed) {
    RecordCounts counts = counts(parsed, unread + size());
    if (counts.trained() == 0) {
      throw new BadInputException(
          "no record in the sample of "
              + topic
              + " can be trained on. One is at "
              + counts.problem());
    }
    counts.requireFewMalformed(topic, false);
    List<String> names = parsed.stream().flatMap(ParsedRecords::keys).distinct().toList();
    Require.that(
        names.size() <= Table.MAX_COLUMNS,
        topic + " is past the limit of " + Table.MAX_COLUMNS + " columns");
    Function<List<String>, List<Chunk>> rows =
        columns ->
            parsed.stream()
                .filter(each -> !each.offsets().isEmpty())
                .map(each -> each.chunk(columns))
                .toList();
    for (long refused = 1; ; refused++) {
      try {
        Profile profile =
            new SampleProfiling(wanted, names, rows).profile("the sample of " + topic);
        String size = Spelling.count(profile.rows(), "record");
        notes.accept(Notice.info("fitting the columns on " + size + " of " + topic));
        return profile;
      } catch (BadInputException e) {
        if (parsed.stream().noneMatch(each -> each.reject(e))) {
          throw e;
        }
        new RecordCounts(
                counts.trained() - refused, refused, 0, 0, 0, String.valueOf(e.getMessage()))
            .requireFewMalformed(topic, false);
      }
    }
  }

  /** Of a topic that is known to have {@code all} those records. */
  private static RecordCounts counts(List<ParsedRecords> parsed, long all) {
    long rows = parsed.stream().mapToLong(each -> each.offsets().size()).sum();
    List<String> problems =
        parsed.stream().flatMap(each -> each.malformed().values().stream()).toList();
    String first = problems.isEmpty() ? "" : problems.get(0);
    return new RecordCounts(rows, problems.size(), 0, 0, all - rows - problems.size(), first);
  }

  private List<ConsumerRecord<byte[], byte[]>> recordsOf(int partition) {
    return records.computeIfAbsent(partition, first -> new ArrayList<>());
  }

  private long size() {
    return records.values().stream().mapToLong(List::size).sum();
  }
}
