package dev.lockstep.kafka.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.StoppedException;
import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.training.TrainingRun;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;

/** A job on one topic, which runs in this process and keeps what it is told. */
final class TopicJob implements FolderRun.Display {
  final Path out;
  private final Path file;
  private final List<String> lines = new CopyOnWriteArrayList<>();

  TopicJob(Path folder, String brokers, String topic) throws IOException {
    Files.createDirectories(folder);
    out = folder.resolve("run");
    file = folder.resolve("job.yaml");
    Files.writeString(
        folder.resolve("client.properties"),
        "security.protocol=SASL_PLAINTEXT\ngroup.id=others\nisolation.level=read_uncommitted\n");
    Path secrets = Files.writeString(folder.resolve("secrets"), "pw=" + LocalBroker.PASSWORD);
    Files.writeString(
        file,
        """
        data:
          train: kafka://%s/%s
          label: click
          kafka:
            until: latest
            properties_file: client.properties
            properties:
              sasl.mechanism: PLAIN
              sasl.jaas.config: '%s'
        model: {type: mlp, hidden: [8]}
        train: {batch_size: 32, tensorboard: false}
        cluster: {replicas: 1, threads: 1}
        """
            .formatted(brokers, topic, LocalBroker.login("${file:" + secrets + ":pw}")));
  }

  /** Clicks that follow from the price and the city. */
  static List<String> records(int count, long seed) {
    Random random = new Random(seed);
    List<String> records = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      int city = random.nextInt(3);
      double price = random.nextInt(1000) / 100.0;
      records.add(
          "{\"price\": %s,\n \"user\": {\"city\": \"c%s\"}, \"click\": %s}"
              .formatted(price, city, price < 2 + 3 * city));
    }
    return records;
  }

  Job read(String... changes) {
    return Job.read(file, List.of(changes));
  }

  /** It goes on from a checkpoint, if there is one. */
  void run(String... changes) {
    RunFolder.Intent intent = new RunFolder.Intent(false, true, false);
    FolderRun.Request request =
        new FolderRun.Request(file, out, null, intent, null, List.of(changes));
    try (Group alone = Group.alone()) {
      new TrainingRun(request, read(changes), EvalMethod.ALL, null).run(alone, this);
    }
  }

  /** Runs on another thread, until {@link #stop}. */
  CompletableFuture<Void> start(String... changes) {
    return Daemons.run("job", () -> run(changes));
  }

  void stop(CompletableFuture<Void> running) throws IOException {
    Files.createFile(out.resolve(RunFolder.STOP_FILE));
    assertThatThrownBy(() -> Daemons.result(running)).isInstanceOf(StoppedException.class);
  }

  void await(CompletableFuture<Void> running, BooleanSupplier condition) {
    long start = RunningTime.now();
    while (!condition.getAsBoolean()) {
      if (Daemons.endsWithin(running, Duration.ofMillis(20))) {
        Daemons.result(running);
      }
      assertThat(RunningTime.hasPassed(Duration.ofSeconds(60), start)).as(output()).isFalse();
    }
  }

  String output() {
    return String.join("\n", lines);
  }

  /** The newest {@code checkpoint.json}; missing if there is none. */
  JsonNode checkpoint() {
    return CheckpointFolder.newestState(out.resolve(RunFolder.CHECKPOINTS))
        .orElse(Json.MAPPER.missingNode());
  }

  PartitionProgress progress(int partition) {
    return Json.MAPPER.convertValue(
        checkpoint().at("/kafka/partitions/" + partition), PartitionProgress.class);
  }

  /** Those that the steps have counted, which know nothing of offsets. */
  long rowsOfSteps() {
    JsonNode state = checkpoint();
    return state.at("/epoch_sums/rows").asLong()
        + state.path("epochs").valueStream().mapToLong(epoch -> epoch.path("rows").asLong()).sum();
  }

  @Override
  public void show(Notice notice) {
    lines.add(notice.line());
  }

  @Override
  public void onFolder(Path folder) {}

  @Override
  public void onReading(String what, double share) {}
}
