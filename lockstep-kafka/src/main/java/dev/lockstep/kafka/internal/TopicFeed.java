package dev.lockstep.kafka.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.internal.SampleLayout;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.settings.TopicSection;
import dev.lockstep.train.internal.SampleFeed;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One rank's partitions of a topic: those whose number leaves its rank when divided by the ranks. A
 * thread reads and encodes them ahead. A checkpoint holds every partition's progress, and so fits
 * any number of ranks.
 */
final class TopicFeed implements SampleFeed {
  private static final String KEY = "kafka";
  private static final int BATCHES_AHEAD = 32;
  private static final int LEAST_ROWS_AHEAD = 4096;
  private static final int MOST_BYTES_AHEAD = 32 << 20;

  /** After so many warnings, only every tenth is shown, then every hundredth, and so on. */
  private static final int WARNINGS_AT_ONCE = 10;

  private static final Duration LAST_POLL = Duration.ofSeconds(2);

  /** The form of {@code checkpoint.json}'s part, for all partitions or for one rank's. */
  record Saved(String id, Map<Integer, PartitionProgress> partitions) {}

  private final TopicSection topic;
  private final RecordEncoder encoder;
  private final Group ranks;
  private final Consumer<Notice> notes;
  private final PartitionQueues queues;
  private @Nullable Saved restored;
  private String id = "";
  private RecordCounts heard = RecordCounts.NONE;
  private String lastSummary = "";
  private long malformedHere;
  private long warningStride = 1;
  private CompletableFuture<?> reading = CompletableFuture.completedFuture(true);
  private volatile boolean closed;

  TopicFeed(
      TopicSection topic,
      RecordEncoder encoder,
      int batchSize,
      Group ranks,
      Consumer<Notice> notes) {
    this.topic = topic;
    this.encoder = encoder;
    this.ranks = ranks;
    this.notes = notes;
    long wished = Math.max(LEAST_ROWS_AHEAD, (long) BATCHES_AHEAD * batchSize);
    // One rank may have all the records that there are, and must hold a whole batch.
    long capacity =
        Math.max(batchSize, Math.min(wished, encoder.layout().rowsIn(MOST_BYTES_AHEAD)));
    queues = new PartitionQueues((int) capacity, topic.batchWait(), this::warn);
  }

  @Override
  public String describe() {
    return topic.toString();
  }

  @Override
  public boolean readsLog() {
    return true;
  }

  @Override
  public void start() {
    TopicClient client = new TopicClient(topic);
    try {
      String sent = FolderRun.fromFirst(ranks, "the topic's offsets", () -> text(span(client)));
      TopicCursor.Span span = parse(Json.parse(sent), TopicCursor.Span.class);
      id = span.id();
      Map<Integer, PartitionProgress> saved = restored == null ? Map.of() : restored.partitions();
      span.starts().keySet().stream()
          .filter(this::isOwn)
          .forEach(partition -> begin(partition, span, saved));
      reading = Daemons.run("kafka", () -> read(client, span));
    } catch (RuntimeException e) {
      client.close();
      throw e;
    }
  }

  @Override
  public Samples.Level await(long wanted, Duration most) {
    return queues.await(wanted, most);
  }

  @Override
  public Samples.Level level() {
    return queues.level();
  }

  @Override
  public List<byte[]> draw(long count) {
    return queues.draw(count);
  }

  @Override
  public SampleLayout layout() {
    return encoder.layout().ofSample();
  }

  @Override
  public byte[] report() {
    return queues.counts().write(new Packet()).bytes();
  }

  @Override
  public void hear(List<byte[]> reports, boolean drained) {
    heard =
        Packet.readers(reports).stream()
            .map(RecordCounts::read)
            .reduce(RecordCounts.NONE, RecordCounts::plus);
    heard.requireFewMalformed(topic, drained);
    if (drained) {
      Require.that(heard.trained() > 0, topic + " has no records to train on");
      summarise(heard);
    }
  }

  @Override
  public void save(ObjectNode state, Map<String, byte[]> files) {
    byte[] own = text(new Saved(id, queues.progress())).getBytes(UTF_8);
    Map<Integer, PartitionProgress> all = new TreeMap<>();
    for (byte[] each : ranks.gather("the topic's offsets", own)) {
      all.putAll(parse(Json.parse(new String(each, UTF_8)), Saved.class).partitions());
    }
    state.set(KEY, Json.MAPPER.valueToTree(new Saved(id, all)));
    RecordCounts now = RecordCounts.of(all.values(), 0, "");
    long left = Math.max(0, heard.left() + heard.trained() - now.trained());
    summarise(RecordCounts.of(all.values(), left, ""));
  }

  @Override
  public void restore(JsonNode state, Map<String, byte[]> files) {
    restored = parse(state.path(KEY), Saved.class);
  }

  @Override
  public void close() {
    closed = true;
    Daemons.endsWithin(reading, LAST_POLL);
  }

  private boolean isOwn(int partition) {
    return partition % ranks.size() == ranks.rank();
  }

  /** On rank 0, so that all ranks begin and end at the same moment of the topic. */
  private TopicCursor.Span span(TopicClient client) {
    TopicClient.Description now = client.describe();
    Map<Integer, Long> starts =
        restored == null ? client.starts(now.partitions()) : resumed(client, now, restored);
    Map<Integer, Long> ends = client.latest(now.partitions());
    if (restored != null) {
      starts.forEach(
          (partition, offset) ->
              Require.that(
                  offset <= ends.getOrDefault(partition, 0L),
                  TopicCursor.truncated(topic, partition, offset)));
    }
    int idle = ranks.size() - now.partitions().size();
    notes.accept(
        Notice.info(
            "reading "
                + Spelling.count(now.partitions().size(), "partition")
                + " of "
                + topic
                + (idle > 0
                    ? ", which leaves " + Spelling.count(idle, "rank") + " with none"
                    : "")));
    return new TopicCursor.Span(now.id(), starts, ends);
  }

  /** A partition that the checkpoint lacks was added after the run began, and is read whole. */
  private static Map<Integer, Long> resumed(
      TopicClient client, TopicClient.Description now, Saved saved) {
    client.requireSame(now, saved.id());
    Map<Integer, Long> starts = new TreeMap<>();
    now.partitions().forEach(partition -> starts.put(partition, 0L));
    saved.partitions().forEach((partition, progress) -> starts.put(partition, progress.next()));
    return starts;
  }

  private void begin(int partition, TopicCursor.Span span, Map<Integer, PartitionProgress> saved) {
    long start = span.starts().getOrDefault(partition, 0L);
    long left = Math.max(0, span.ends().getOrDefault(partition, 0L) - start);
    queues.begin(partition, saved.getOrDefault(partition, PartitionProgress.from(start)), left);
  }

  private void read(TopicClient client, TopicCursor.Span span) {
    try (client;
        TopicCursor cursor = new TopicCursor(client, span, this::isOwn, notes)) {
      for (boolean more = true; more && !closed; ) {
        Map<Integer, List<PartitionQueues.Entry>> read = new TreeMap<>();
        cursor
            .poll(queues::hasRoom)
            .forEach(each -> read.put(each.partition(), encoder.encode(each)));
        queues.add(read, cursor.lag(), cursor.hasEnded());
        more = !cursor.hasEnded() || topic.until() == TopicSection.Until.IDLE;
      }
    } catch (RuntimeException | Error e) {
      queues.abort(e);
    }
  }

  /** Under the queues' lock. */
  private void warn(String problem) {
    if (++malformedHere % warningStride == 0) {
      String count = warningStride == 1 ? "" : " (number " + malformedHere + " of this process)";
      notes.accept(Notice.warning("skipped a malformed record" + count + " at " + problem));
      warningStride *= malformedHere == WARNINGS_AT_ONCE * warningStride ? WARNINGS_AT_ONCE : 1;
    }
  }

  private void summarise(RecordCounts counts) {
    String summary = "the run has " + counts.summary();
    if (ranks.rank() == 0 && counts.trained() > 0 && !summary.equals(lastSummary)) {
      notes.accept(Notice.info(summary));
    }
    lastSummary = summary;
  }

  private static String text(Object value) {
    return Json.MAPPER.valueToTree(value).toString();
  }

  private static <T> T parse(JsonNode json, Class<T> type) {
    return Json.MAPPER.convertValue(json, type);
  }
}
