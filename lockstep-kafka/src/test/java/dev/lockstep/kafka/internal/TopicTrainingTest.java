package dev.lockstep.kafka.internal;

import static dev.lockstep.kafka.internal.TopicJob.records;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Json;
import dev.lockstep.model.internal.files.ModelFiles;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Jobs against a real broker. checks/test_kafka.py has the kills, the ranks and the servers. */
class TopicTrainingTest {
  private static final String NEVER = "data.kafka.until=never";
  private static LocalBroker broker;

  @TempDir Path folder;

  @BeforeAll
  static void startBroker(@TempDir Path logs) throws Exception {
    broker = new LocalBroker(logs);
  }

  @AfterAll
  static void stopBroker() {
    broker.close();
  }

  private TopicJob job(String topic, int partitions) throws Exception {
    broker.create(topic, partitions);
    return new TopicJob(folder.resolve(topic), broker.address(), topic);
  }

  @Test
  void theDefaultsLearnInOnePassAndSaveNoSecret() throws Exception {
    TopicJob job = job("defaults", 2);
    broker.send("defaults", 0, records(9000, 0));
    broker.send("defaults", 1, records(1000, 1));
    Files.write(folder.resolve("defaults/test.jsonl"), records(500, 2));

    job.run("model=", "train=", "data.validation=test.jsonl", "data.kafka.sample=4000");

    assertThat(job.output()).contains("on 4,000 records", "has trained on 10,000 records");
    assertThat(job.rowsOfSteps()).isEqualTo(10_000);
    JsonNode last = Json.parse(Files.readString(job.out.resolve("history.jsonl")));
    assertThat(last.path("val_accuracy").asDouble()).isGreaterThan(0.9);
    JsonNode saved = Json.parse(Files.readString(job.out.resolve("model.json"))).path("job");
    assertThat(saved.at("/train/batch_size").asInt()).isEqualTo(256);
    assertThat(saved.at("/checkpoint/every").asText()).isEqualTo("1m");
    assertThat(saved.has("schedule")).isFalse();
    try (Stream<Path> files = Files.walk(job.out)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        assertThat(Files.readString(file, StandardCharsets.ISO_8859_1))
            .doesNotContain(LocalBroker.PASSWORD);
      }
    }
  }

  @Test
  void onlyCommittedRecordsCountAndAResumeReadsWhatIsNew() throws Exception {
    TopicJob job = job("gaps", 1);
    try (KafkaProducer<String, String> producer = broker.transactional()) {
      producer.beginTransaction();
      LocalBroker.send(producer, "gaps", 0, records(100, 0));
      producer.commitTransaction();
      broker.send("gaps", 0, Arrays.asList(null, null));
      producer.beginTransaction();
      LocalBroker.send(producer, "gaps", 0, records(50, 1));
      producer.abortTransaction();
      producer.beginTransaction();
      LocalBroker.send(producer, "gaps", 0, records(7, 2));
      job.run("cluster.replicas=2");
      assertThat(job.progress(0)).isEqualTo(new PartitionProgress(154, 100, 0, 2, 0, List.of()));
      producer.commitTransaction();
    }
    broker.grow("gaps", 2);
    broker.send("gaps", 1, records(40, 3));

    job.run("data.kafka.until=idle", "data.kafka.idle=500ms");

    assertThat(job.progress(0)).isEqualTo(new PartitionProgress(162, 107, 0, 2, 0, List.of()));
    assertThat(job.progress(1)).isEqualTo(new PartitionProgress(40, 40, 0, 0, 0, List.of()));
    assertThat(job.rowsOfSteps()).isEqualTo(147);
    job.run();
    assertThat(job.rowsOfSteps()).isEqualTo(147);
  }

  @Test
  void malformedRecordsAreCountedAndFailTheJobOnlyPastTheShare() throws Exception {
    TopicJob job = job("dirty", 2);
    List<String> records = records(1000, 0);
    records.set(3, "{\"price\": 1,");
    records.set(5, "{\"price\": \"dear\", \"click\": true}");
    records.set(8, "{\"price\": 1}");
    records.set(13, records.get(0) + records.get(1));
    records.set(21, "");
    records.set(999, "{\"price\": 1, \"click\": \"maybe\"}");
    broker.send("dirty", 1, records);

    job.run("data.kafka.sample=900");

    assertThat(job.progress(1))
        .isEqualTo(new PartitionProgress(1000, 994, 6, 0, 0, List.of(3L, 5L, 8L, 13L, 21L, 999L)));
    assertThat(job.rowsOfSteps()).isEqualTo(994);
    assertThat(job.output())
        .contains(
            "partition 1, offset 3: not valid JSON",
            "partition 1, offset 5, column \"price\"",
            "partition 1, offset 8: it has no label \"click\"",
            "partition 1, offset 13: a record must be one JSON object",
            "partition 1, offset 999, column \"click\"",
            "trained on 994 records, skipped 6 malformed records");

    broker.send("dirty", 0, Collections.nCopies(5, "<xml/>"));
    assertThatThrownBy(job::run)
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("11 of the 1,005 records", "0.01", "partition 0, offset 4");
    broker.send("dirty", 0, records(1, 1));
    job.run("data.kafka.max_malformed=0.02");
    assertThat(job.progress(0).malformed()).isEqualTo(5);
    assertThat(job.rowsOfSteps()).isEqualTo(995);
  }

  @Test
  void anIdleTopicIsWaitedForAndModelsAreWrittenMeanwhile() throws Exception {
    TopicJob job = job("idle", 1);
    CompletableFuture<Void> running =
        job.start(
            NEVER,
            "data.kafka.sample=50",
            "data.kafka.batch_wait=100ms",
            "data.kafka.model_every=100ms",
            "checkpoint.every=100ms",
            "cluster.step_timeout=2s");
    job.await(running, () -> job.output().contains("has 0 records so far; waiting for 50"));
    broker.send("idle", 0, records(70, 0));
    job.await(running, () -> job.rowsOfSteps() == 70 && job.output().contains("wrote the model"));

    assertThat(Daemons.endsWithin(running, Duration.ofMillis(2500))).isFalse();
    String before = Files.readString(job.out.resolve("model.json"));
    broker.grow("idle", 2);
    broker.send("idle", 1, records(5, 1));
    job.await(running, () -> job.rowsOfSteps() == 75);
    job.stop(running);

    assertThat(job.progress(1).next()).isEqualTo(5);
    assertThat(Files.readString(job.out.resolve("model.json"))).isNotEqualTo(before);
    assertThat(ModelFiles.isWhole(job.out)).isTrue();
  }

  @Test
  void aRunFromTheLatestOffsetsKeepsThemBeforeItsFirstStep() throws Exception {
    TopicJob first = job("before", 1);
    broker.send("before", 0, records(64, 0));
    first.run();
    TopicJob job = job("late", 1);
    broker.send("late", 0, records(20, 1));
    String[] changes = {"data.kafka.start=latest", "model.init=" + first.out};

    // It fails before any step, with no chance to save.
    assertThatThrownBy(() -> job.run(changes)).hasMessageContaining("no records to train on");
    broker.send("late", 0, records(30, 2));
    job.run(changes);

    assertThat(job.output())
        .contains("kept the weights and the encoders")
        .doesNotContain("fitting");
    assertThat(job.progress(0)).isEqualTo(new PartitionProgress(50, 30, 0, 0, 0, List.of()));
  }

  @Test
  void underMmoeARecordNeedsOnlyOneOfItsLabels() throws Exception {
    TopicJob job = job("tasks", 1);
    List<String> records = records(200, 0);
    records.set(0, "{\"price\": 1, \"bought\": true}");
    records.set(1, "{\"price\": 9, \"bought\": false}");
    records.set(2, "{\"price\": 5}");
    broker.send("tasks", 0, records);

    job.run("model={type: mmoe}", "data.label=[click, bought]");

    assertThat(job.progress(0)).isEqualTo(new PartitionProgress(200, 199, 1, 0, 0, List.of(2L)));
  }

  @Test
  void aRunStartsAtATime() throws Exception {
    TopicJob job = job("timed", 2);
    broker.send("timed", 0, records(10, 0));
    broker.send("timed", 1, records(10, 1));
    Instant between = Instant.now().plusMillis(2);
    while (!Instant.now().isAfter(between)) {
      Thread.onSpinWait();
    }
    broker.send("timed", 0, records(40, 2));

    job.run("data.kafka.start=" + between);

    assertThat(job.progress(0)).isEqualTo(new PartitionProgress(50, 40, 0, 0, 0, List.of()));
    assertThat(job.progress(1)).isEqualTo(PartitionProgress.from(10));
  }

  @Test
  void offsetsThatAreGoneAreNamed() throws Exception {
    TopicJob job = job("short", 1);
    broker.send("short", 0, records(40, 0));
    job.run();
    broker.send("short", 0, records(60, 1));
    broker.removeBefore("short", 0, 75);

    assertThatThrownBy(job::run)
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("offsets 40 to 74 of partition 0", "skip_lost");
    job.run("data.kafka.skip_lost=true");
    assertThat(job.progress(0)).isEqualTo(new PartitionProgress(100, 65, 0, 0, 35, List.of()));

    broker.delete("short");
    broker.create("short", 1);
    broker.send("short", 0, records(200, 2));
    assertThatThrownBy(job::run).hasMessageContaining("has been deleted and made again");
    assertThatThrownBy(() -> job.run("data.train=kafka://" + broker.address() + "/other"))
        .hasMessageContainingAll("cannot resume", "\"other\"", "\"short\"");
  }

  @Test
  void aTopicThatCannotBeReadIsNamedWithinTheDeadline() throws Exception {
    TopicJob job = job("clicks", 1);
    assertThatThrownBy(() -> job.run("data.train=kafka://" + broker.address() + "/clicsk"))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("have no topic \"clicsk\". Did you mean \"clicks\"?");
    assertThat(broker.topics()).doesNotContain("clicsk");
    assertThatThrownBy(job::run).hasMessage("the topic \"clicks\" has no records to train on");
    broker.send("clicks", 0, records(5, 0));
    assertThatThrownBy(() -> job.run("data.label=clicked"))
        .hasMessageContainingAll("no record in the sample", "no label \"clicked\"");

    Path secrets = folder.resolve("clicks/secrets");
    Files.writeString(secrets, "pw=guesswork");
    assertThatThrownBy(job::run)
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("Authentication failed");
    Files.writeString(secrets, "pw=guess\" work");
    assertThatThrownBy(job::run).hasMessageContaining("Authentication failed");
    Files.writeString(secrets, "pw=guess' work");
    String login = LocalBroker.login("${file:" + secrets + ":pw}").replace('"', '\'');
    assertThatThrownBy(
            () ->
                job.run(
                    "data.kafka.properties={sasl.mechanism: PLAIN, sasl.jaas.config: \""
                        + login
                        + "\"}"))
        .hasMessageContaining("Authentication failed");
    String unquoted =
        "data.kafka.properties={sasl.jaas.config: 'M required password=${file:"
            + secrets
            + ":pw};'}";
    assertThatThrownBy(() -> job.run(unquoted))
        .hasMessageContaining("must name an allowed login module")
        .hasMessageNotContaining("guess")
        .hasNoCause();
    Files.writeString(secrets, "other=guesswork");
    assertThatThrownBy(job::run).hasMessageContaining(":pw}, which has no value");
    Files.writeString(secrets, "pw=guesswork");
    assertThatThrownBy(() -> job.run("data.kafka.properties.retries='${file:" + secrets + ":pw}'"))
        .hasMessageContainingAll("retries", "[hidden]")
        .hasMessageNotContaining("guesswork")
        .hasNoCause();

    try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      String address = "127.0.0.1:" + silent.getLocalPort();
      long start = System.nanoTime();
      assertThatThrownBy(
              () -> job.run("data.train=kafka://" + address + "/clicks", "data.kafka.timeout=0.5"))
          .hasMessageContainingAll(address + " have not answered", "in 0.5 s");
      assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(Duration.ofSeconds(10));
    }
  }
}
