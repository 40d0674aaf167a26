package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Json;
import dev.lockstep.model.Model;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every task is a thread of this JVM, with its own port on loopback. */
class ServersTest {
  private static final String JOB =
      """
      data: {train: rows.csv, validation: 0.2, label: click, columns: {user: category, item: {type: category, hash_buckets: 70001}}}
      model: {type: deepfm, hidden: [8], embedding_dim: 17}
      optimizer: {type: adam, lr: 0.02}
      train: {epochs: 3, batch_size: 30, clip_norm: 0.3, accumulation: 2}
      cluster: {replicas: 1}
      """;
  private static final String DEFAULT_MODEL =
      "{data: {train: rows.csv, label: click}, train: {epochs: 1}, cluster: {replicas: 1}}";

  @TempDir Path folder;
  private Path job;
  private Path run;

  @BeforeEach
  void writeJob() {
    Random random = new Random(0);
    // The last batch has one row, so some workers get none.
    Command.write(
        folder.resolve("rows.csv"),
        "user,item,tags,x,click\n"
            + IntStream.range(0, 226)
                .mapToObj(
                    row -> {
                      int user = random.nextInt(12);
                      return String.join(
                          ",",
                          "u" + user,
                          "i" + random.nextInt(40),
                          List.of("a|b", "c", "").get(row % 3),
                          "" + random.nextGaussian(),
                          (user + random.nextInt(8) > 9 ? 1 : 0) + "\n");
                    })
                .collect(Collectors.joining()));
    job = Command.write(folder.resolve("job.yaml"), JOB);
    run = folder.resolve("run");
  }

  private static String addresses(int count) {
    return Stream.generate(() -> "127.0.0.1:" + Ports.free())
        .limit(count)
        .collect(Collectors.joining(","));
  }

  /** The outcomes of the workers, and then of the servers. */
  static List<Command> tasks(int workers, int servers, Object... arguments) {
    List<String> hosts =
        List.of("--worker_hosts=" + addresses(workers), "--ps_hosts=" + addresses(servers));
    return IntStream.range(0, workers + servers)
        .mapToObj(
            task ->
                Daemons.supply(
                    "task",
                    () ->
                        Command.run(
                            Stream.of(
                                    Arrays.asList(arguments),
                                    hosts,
                                    List.of(
                                        "--job_name=" + (task < workers ? "worker" : "ps"),
                                        "--task_index=" + (task < workers ? task : task - workers)))
                                .flatMap(List::stream)
                                .toArray())))
        .toList()
        .stream()
        .map(Daemons::result)
        .toList();
  }

  private Object[] train(Path out, String... flags) {
    return Stream.concat(Stream.of("train", job, "--out", out), Arrays.stream(flags)).toArray();
  }

  /** Returns what the chief printed. */
  private String succeed(int workers, int servers, String... flags) {
    List<Command> all = tasks(workers, servers, train(run, flags));
    all.forEach(Command::succeeded);
    return all.get(0).err();
  }

  private Path alone(String... flags) {
    Path oracle = folder.resolve("oracle");
    Command.run(train(oracle, flags)).succeeded();
    return oracle;
  }

  private static void assertSameModel(Path found, Path expected) {
    try (Scope scope = Scope.open();
        Model model = Model.load(found);
        Model oracle = Model.load(expected)) {
      Tensors weights = model.module().state();
      oracle
          .module()
          .state()
          .asMap()
          .forEach(
              (name, tensor) ->
                  assertThat(weights.get(name).sub(tensor).abs().max().item())
                      .as(name)
                      .isLessThan(2e-4));
    }
  }

  private List<JsonNode> evaluations() throws IOException {
    return Files.readAllLines(run.resolve("evaluation.jsonl")).stream().map(Json::parse).toList();
  }

  @Test
  void theChiefChoosesOneWorkersThresholdFromTheServersTables() {
    String[] flags = {"--set=train.epochs=1", "--set=threshold=balanced_accuracy"};
    succeed(1, 2, flags);
    try (Model model = Model.load(run);
        Model oracle = Model.load(alone(flags))) {
      assertThat(model.threshold()).isEqualTo(oracle.threshold()).isNotEqualTo(0.5);
    }
  }

  @Test
  void synchronousServersReachOneWorkersModelAndResumeOnAnyNumberOfThem() throws IOException {
    Path oracle = alone("--set=train.epochs=4");
    assertThat(succeed(2, 2, "--set=train.epochs=1", "--replicas=2"))
        .contains("given: ", "strategy ps-sync", "4 synchronous workers");
    assertThat(succeed(1, 3, "--set=train.epochs=2", "--resume")).contains("resuming after step 7");
    Command.run(train(run, "--resume")).succeeded();
    succeed(2, 1, "--set=train.epochs=4", "--resume", "--eval_method=master");

    assertSameModel(run, oracle);
    assertThat(Command.history(run))
        .extracting(line -> line.get("procs") + " " + line.get("rows"))
        .containsExactly("2 181", "1 181", "1 181", "2 181");
    assertThat(Command.lastEpoch(run).get("val_loss").asDouble())
        .isCloseTo(Command.lastEpoch(oracle).get("val_loss").asDouble(), within(1e-4));
    assertThat(run.resolve(".lockstep-token")).doesNotExist();
  }

  @Test
  void serversTakeTheDefaultsThatTheChiefFindsForItsTable() {
    Command.write(job, DEFAULT_MODEL);
    succeed(2, 2);
    assertSameModel(run, alone());
  }

  @Test
  void aDataServiceFeedsTheDefaultModelTheSameBatches() {
    Command.write(job, DEFAULT_MODEL);
    Path file = folder.resolve("service.json");
    CompletableFuture<Command> service =
        Daemons.supply("service", () -> Command.run("data-service", file, "--procs=1"));
    Command.run(train(run, "--data-service=" + file, "--stop-data-service")).succeeded();
    Daemons.result(service).succeeded();
    assertThat(run.resolve("model.safetensors"))
        .hasSameBinaryContentAs(alone().resolve("model.safetensors"));
  }

  @Test
  void groupsAndAnAverageGoWithServersAndTheirCheckpointsToAnyLayout() throws IOException {
    Path plain = alone("--set=train.epochs=3");
    Command.write(
        job,
        JOB.replace(
                "lr: 0.02",
                "lr: 0.02, groups: [{match: table, lr: 0.05}, {match: '*.weight', weight_decay: 0.1}]")
            .replace("epochs: 3", "epochs: 3, average_weights: 0.9"));
    Path oracle = folder.resolve("averaged");
    Command.run(train(oracle)).succeeded();

    Command.run(train(run, "--set=train.epochs=1")).succeeded();
    succeed(1, 3, "--set=train.epochs=2", "--resume");
    Command.run(train(run, "--resume", "--replicas=2")).succeeded();

    assertSameModel(run, oracle);
    assertThat(Command.lastEpoch(run).get("val_loss").asDouble())
        .isCloseTo(Command.lastEpoch(oracle).get("val_loss").asDouble(), within(1e-4))
        .isNotCloseTo(Command.lastEpoch(plain).get("val_loss").asDouble(), within(1e-3));
    Command.run(train(run, "--resume", "--set=train.epochs=4", "--set=train.average_weights=0"))
        .refused("cannot resume", "average_weights");
    Command.run(train(folder.resolve("misspelt"), "--set=optimizer.groups=[{match: tabel, lr: 1}]"))
        .refused("\"tabel\" matches no parameter", "table");
  }

  @Test
  void anEvaluatorThatIsStuckFailsWithItsStack() throws IOException, InterruptedException {
    succeed(2, 0, "--eval_method=separate", "--set=train.epochs=1");
    Path record = run.resolve("evaluation.jsonl");
    Files.delete(record);
    assertThat(new ProcessBuilder("mkfifo", record.toString()).start().waitFor()).isZero();
    Object[] again =
        train(run, "--eval_method=separate", "--resume", "--set=cluster.step_timeout=3s");
    CompletableFuture<List<Command>> all = Daemons.supply("tasks", () -> tasks(2, 0, again));
    assertThat(Daemons.endsWithin(all, Duration.ofSeconds(60))).isTrue();
    assertThat(all.join().get(1).err()).contains("the evaluator has made no progress", "Evaluator");
  }

  @Test
  void aFileThatBlocksOutsideTheStepsFailsEveryLayoutAndALogThatWouldIsPassedOver()
      throws IOException, InterruptedException {
    List<CompletableFuture<List<Command>>> layouts = new ArrayList<>();
    for (int layout = 0; layout < 3; layout++) {
      Path out = folder.resolve("run" + layout);
      for (String name :
          List.of("checkpoints/step-000000000001-epochs-000000/job.json", "logs/rank-0.log")) {
        Path fifo = out.resolve(name);
        Files.createDirectories(fifo.getParent());
        assertThat(new ProcessBuilder("mkfifo", fifo.toString()).start().waitFor()).isZero();
      }
      Object[] arguments = train(out, "--resume", "--set=cluster.step_timeout=1s");
      int workers = 1 + layout % 2;
      int servers = layout / 2;
      layouts.add(Daemons.supply("tasks", () -> tasks(workers, servers, arguments)));
    }
    for (CompletableFuture<List<Command>> layout : layouts) {
      assertThat(Daemons.endsWithin(layout, Duration.ofSeconds(60))).isTrue();
      assertThat(layout.join().get(0).err())
          .contains("the run has made no progress", "StoredCheckpoint");
    }
  }

  @Test
  void asynchronousWorkersWithNoStalenessReachOneWorkersModel() {
    succeed(
        3,
        2,
        "--distribute_strategy=ps",
        "--set=cluster.max_staleness=0",
        "--set=schedule=cosine",
        "--set=checkpoint.every_steps=3");
    assertSameModel(run, alone("--set=schedule=cosine"));
  }

  @Test
  void asynchronousWorkersUseEveryRowOnceAndAllExit() throws IOException {
    succeed(3, 1, "--distribute_strategy=ps", "--set=checkpoint.every=5ms");
    assertThat(Command.history(run))
        .extracting(line -> line.get("step") + " " + line.get("rows"))
        .containsExactly("7 181", "14 181", "21 181");
    assertThat(Command.lastEpoch(run).get("val_auc").asDouble()).isGreaterThan(0.75);
  }

  @Test
  void earlyStoppingPutsTheServersBestTablesBack() {
    String[] stopping = {
      "--set=train.epochs=30",
      "--set=train.early_stopping={patience: 2}",
      "--set=model.init=start/model.safetensors",
      "--set=model.freeze=[wide]"
    };
    Command.run(
            train(folder.resolve("start"), "--set=train={epochs: 1, steps_per_epoch: 1, seed: 0}"))
        .succeeded();
    assertThat(succeed(1, 2, stopping))
        .contains("kept the best weights")
        .doesNotContain("epoch 30/");
    Path oracle = alone(stopping);
    assertSameModel(run, oracle);
    succeed(
        1, 1, Stream.concat(Arrays.stream(stopping), Stream.of("--resume")).toArray(String[]::new));
    assertSameModel(run, oracle);
  }

  @Test
  void serversGoOnFromAnEarlierModelWhoseTablesHaveGrown() throws IOException {
    Command.run(train(folder.resolve("start"), "--set=train.epochs=1")).succeeded();
    Path rows = folder.resolve("rows.csv");
    Command.write(rows, Files.readString(rows).replace("u3,", "new,").replace("a|b", "a|b|d"));
    String[] flags = {"--set=model.init=start", "--set=train.epochs=1"};
    assertThat(succeed(2, 2, flags)).contains("\"user\" kept 12 values and added 1 new value");
    assertSameModel(run, alone(flags));
  }

  @Test
  void serversTakeOverSomeTablesAndDrawTheOthersAsOneProcessWould() {
    Command.run(train(folder.resolve("start"), "--set=train.epochs=1")).succeeded();
    String[] flags = {
      "--set=model.init={from: start, partial: true}",
      "--set=model.embedding_dim=33",
      "--set=train={epochs: 1, steps_per_epoch: 2, batch_size: 30}"
    };
    assertThat(succeed(2, 2, flags))
        .contains("model.init: loaded", "table.weight has the shape")
        .doesNotContain("wide.weight");
    assertSameModel(run, alone(flags));
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 2})
  void anEvaluatorScoresTheCheckpointsAsTheTrainersWouldHave(int servers) throws IOException {
    succeed(3, servers, "--eval_method=separate");
    List<JsonNode> expected = Command.history(alone());
    assertThat(Command.lastEpoch(run).has("val_loss")).isFalse();
    assertThat(evaluations())
        .zipSatisfy(
            expected,
            (found, epoch) -> {
              assertThat(found.get("step")).isEqualTo(epoch.get("step"));
              assertThat(found.get("val_loss").asDouble())
                  .isCloseTo(epoch.get("val_loss").asDouble(), within(1e-4));
            });
    assertThat(
            Command.run("evaluate", run.resolve("best"), folder.resolve("rows.csv"), "--json")
                .succeeded()
                .out())
        .contains("\"rows\":226");
  }

  @Test
  void anEvaluatorFollowsRanksThatShardAndCompress() throws IOException {
    succeed(
        3,
        0,
        "--eval_method=separate",
        "--set=cluster.shard_optimizer=true",
        "--set=cluster.compression=powersgd",
        "--set=cluster.powersgd_rank=1");
    assertThat(evaluations()).hasSize(3);
  }

  @Test
  void anEvaluatorEndsAnEndlessRunAndLeavesTheBestModel() throws IOException {
    succeed(
        2,
        1,
        "--eval_method=separate",
        "--set=train.epochs=1000000",
        "--set=train.early_stopping={patience: 2}",
        "--set=checkpoint.keep=1");
    assertThat(evaluations())
        .last()
        .extracting(line -> line.get("step"))
        .isEqualTo(Command.lastEpoch(run).get("step"));
    assertThat(run.resolve("model.safetensors"))
        .hasSameBinaryContentAs(run.resolve("best/model.safetensors"));
  }

  @Test
  void aStopFileSuspendsEveryTask() {
    CompletableFuture<List<Command>> all =
        Daemons.supply(
            "job",
            () ->
                tasks(2, 1, train(run, "--distribute_strategy=ps", "--set=train.epochs=1000000")));
    while (!Files.exists(run.resolve("history.jsonl")) && !all.isDone()) {
      Daemons.pause(Duration.ofMillis(10));
    }
    Command.write(run.resolve("STOP"), "");
    assertThat(Daemons.result(all)).extracting(Command::status).containsOnly(75);
  }

  @Test
  void aFailureEndsEveryTaskAndIsReportedOnce() {
    List<Command> all =
        tasks(2, 1, train(run, "--set=optimizer={type: sgd, lr: 1e30}", "--set=train.clip_norm="));
    assertThat(all).extracting(Command::status).containsOnly(1);
    assertThat(all.stream().map(Command::err).collect(Collectors.joining()))
        .containsOnlyOnce("lockstep: ")
        .contains("not finite");
  }

  @Test
  void workersEvaluateTogetherWithTheResultOfOne() {
    Object[] evaluate = {"evaluate", alone(), folder.resolve("rows.csv"), "--json"};
    JsonNode expected = Json.parse(Command.run(evaluate).succeeded().out());
    List<Command> all = tasks(3, 1, evaluate);
    JsonNode found =
        Json.parse(all.stream().map(each -> each.succeeded().out()).collect(Collectors.joining()));
    assertThat(expected.properties())
        .hasSizeGreaterThan(5)
        .allSatisfy(
            score ->
                assertThat(found.get(score.getKey()).asDouble())
                    .isCloseTo(score.getValue().asDouble(), within(1e-6)));
  }

  @Test
  void serversThatAreMissingOrUselessAreRefused() {
    Command.run(train(run, "--set=cluster.strategy=ps")).refused("cluster.strategy", "--ps");
    Command.run(train(run, "--ps=1", "--set=cluster.strategy=collective")).refused("uses none");
    Command.run(train(run, "--ps=1", "--hosts=a,b")).refused("one machine");
    for (String setting : List.of("shard_optimizer=true", "compression=powersgd")) {
      Command.run(train(run, "--ps=1", "--set=cluster." + setting))
          .refused("does not go with parameter servers");
    }
    Command.run(train(run, "--evaluator", "--set=data.validation=")).refused("data.validation");
    Command.run(train(run, "--set=cluster.max_staleness=1")).refused("max_staleness");
  }

  @Test
  void dataServiceFlagsThatMeanNothingAloneAreRefused() {
    Command.run(train(run, "--data-service=a.json", "--round-robin"))
        .refused("--round-robin needs --reuse-dataset");
    Command.run(train(run, "--reuse-dataset")).refused("need --data-service");
    Command.run("data-service", folder.resolve("a.json"), "--procs=3", "--dispatchers=2")
        .refused("3 workers", "2 dispatchers");
  }
}
