package dev.lockstep.kafka.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.settings.TopicSection;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Asks the brokers about one topic, each time within the job's deadline, and words their failures.
 * Its errors have no cause, whose message might show a secret.
 */
final class TopicClient implements AutoCloseable {
  /** {@code id} differs for a topic that was made again under the same name. */
  record Description(String id, List<Integer> partitions) {}

  final TopicSection topic;
  private final ClientProperties properties;
  private final Admin admin;
  private final int timeoutMillis;

  TopicClient(TopicSection topic) {
    this.topic = topic;
    timeoutMillis = Math.toIntExact(topic.timeout().toMillis());
    properties = new ClientProperties(topic);
    admin = made(() -> Admin.create(properties.values()));
  }

  /** It belongs to no group, and so commits nothing. */
  KafkaConsumer<byte[], byte[]> newConsumer() {
    return made(
        () ->
            new KafkaConsumer<>(
                properties.values(), new ByteArrayDeserializer(), new ByteArrayDeserializer()));
  }

  Description describe() {
    DescribeTopicsOptions options = new DescribeTopicsOptions().timeoutMs(timeoutMillis);
    Map<String, TopicDescription> all =
        await(admin.describeTopics(List.of(topic.name()), options).allTopicNames());
    TopicDescription found = requireNonNull(all.get(topic.name()));
    return new Description(
        found.topicId().toString(), IntStream.range(0, found.partitions().size()).boxed().toList());
  }

  Map<Integer, Long> earliest(Collection<Integer> partitions) {
    return offsets(partitions, OffsetSpec.earliest());
  }

  /** The ends of what is committed: an open transaction holds its partition's back. */
  Map<Integer, Long> latest(Collection<Integer> partitions) {
    return offsets(partitions, OffsetSpec.latest());
  }

  /** Where a new run begins. */
  Map<Integer, Long> starts(Collection<Integer> partitions) {
    if (topic.start().equals(TopicSection.EARLIEST)) {
      return earliest(partitions);
    }
    Map<Integer, Long> starts = latest(partitions);
    if (!topic.start().equals(TopicSection.LATEST)) {
      offsets(partitions, OffsetSpec.forTimestamp(topic.start().toEpochMilli()))
          .forEach((partition, at) -> starts.merge(partition, at, (end, x) -> x < 0 ? end : x));
    }
    return starts;
  }

  TopicPartition partition(int number) {
    return new TopicPartition(topic.name(), number);
  }

  /** Throws unless the topic is still the one with this id. */
  void requireSame(Description now, String id) {
    Require.that(
        now.id().equals(id),
        topic
            + " has been deleted and made again, or is another cluster's, so the run's offsets mean nothing in it. Start a new run, with this one's folder as model.init.");
  }

  LockstepException explained(Throwable failure) {
    String brokers = "the brokers at " + topic.brokers();
    if (failure instanceof UnknownTopicOrPartitionException) {
      String name = Spelling.quote(topic.name());
      return new BadInputException(
          brokers + " have no topic " + name + ". " + Spelling.hint(topic.name(), otherTopics()));
    } else if (failure instanceof AuthenticationException
        || failure instanceof AuthorizationException) {
      return new BadInputException(
          brokers + " refuse to give " + topic + ": " + properties.explain(failure));
    } else if (failure instanceof RetriableException || failure instanceof TimeoutException) {
      return new LockstepException(
          brokers
              + " have not answered for "
              + topic
              + " in "
              + Durations.spell(topic.timeout())
              + ". Check the address, the names that they advertise, and security.protocol; or raise data.kafka.timeout.");
    }
    return new LockstepException("cannot read " + topic + ": " + properties.explain(failure));
  }

  @Override
  public void close() {
    // An interrupt would cut short the wait for its thread, which is brief.
    boolean interrupted = Thread.interrupted();
    admin.close(Duration.ofMillis(1));
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private Map<Integer, Long> offsets(Collection<Integer> partitions, OffsetSpec which) {
    Map<TopicPartition, OffsetSpec> asked =
        partitions.stream().collect(Collectors.toMap(this::partition, number -> which));
    ListOffsetsOptions options =
        new ListOffsetsOptions(IsolationLevel.READ_COMMITTED).timeoutMs(timeoutMillis);
    Map<Integer, Long> offsets = new TreeMap<>();
    await(admin.listOffsets(asked, options).all())
        .forEach((partition, found) -> offsets.put(partition.partition(), found.offset()));
    return offsets;
  }

  private Set<String> otherTopics() {
    return new TreeSet<>(
        await(admin.listTopics(new ListTopicsOptions().timeoutMs(timeoutMillis)).names()));
  }

  private <T> T await(KafkaFuture<T> answer) {
    try {
      return answer.get(timeoutMillis + 1000L, TimeUnit.MILLISECONDS);
    } catch (ExecutionException e) {
      throw explained(Objects.requireNonNullElse(e.getCause(), e));
    } catch (TimeoutException e) {
      throw explained(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LockstepException("interrupted while waiting for " + topic, e);
    }
  }

  private <T> T made(Supplier<T> client) {
    try {
      return client.get();
    } catch (KafkaException e) {
      throw new BadInputException(
          "cannot make a client for " + topic.brokers() + ": " + properties.explain(e));
    }
  }
}
