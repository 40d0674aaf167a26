package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TuneCommandTest {
  private static final String JOB =
      """
      data: {train: "it's: #1.csv", label: "no"}
      model: {type: mlp, hidden: [8]}
      optimizer: {lr: 0.0001}
      train: {batch_size: 64, tensorboard: false}
      cluster: {replicas: 1, threads: 1}
      """;
  private static final String SHORT = "--set=train.epochs=4";
  private static final String HELD_OUT = "--set=data.validation=0.25";
  private static final String RATES = "space: {optimizer.lr: {low: 0.00001, high: 0.3, log: true}}";

  @TempDir Path folder;
  private Path table;
  private Path run;

  @BeforeEach
  void writeTable() {
    Random random = new Random(0);
    StringBuilder rows = new StringBuilder("a,b,no\n");
    for (int row = 0; row < 256; row++) {
      double a = random.nextGaussian();
      double b = random.nextGaussian();
      rows.append(a + "," + b + "," + (a + b * b + 0.3 * random.nextGaussian() > 1) + "\n");
    }
    table = Command.write(folder.resolve("it's: #1.csv"), rows.toString());
    run = folder.resolve("run");
  }

  private Command command(String verb, String tune, Path out, String... more) {
    Path job = Command.write(folder.resolve("job.yaml"), JOB + "tune: {" + tune + "}\n");
    return Command.run(
        Stream.concat(Stream.of(verb, job, "--out", out), Stream.of(more)).toArray());
  }

  private Command tune(String tune, Path out, String... more) {
    String[] all =
        Stream.concat(Stream.of(SHORT, HELD_OUT), Stream.of(more)).toArray(String[]::new);
    return command("tune", tune, out, all);
  }

  private static List<List<Object>> trials(Path out, String columns) {
    return Command.sql("SELECT " + columns + " FROM '" + out.resolve("trials.csv") + "'");
  }

  private static Path weights(Path out) {
    return out.resolve("model.safetensors");
  }

  @Test
  void theFolderHasTheBestTrialsModelAndAJobThatTrainsItAgain() throws IOException {
    Command search =
        tune("trials: 10, sampler: random, metric: average_precision, " + RATES, run).succeeded();
    assertThat(search.out()).startsWith("trial  state     val_average_precision").hasLineCount(11);
    assertThat(search.err()).containsOnlyOnce("reading ");
    assertThat(trials(run, "max(epochs) FILTER (state = 'pruned') < 4"))
        .containsExactly(List.of(true));
    assertThat(Command.lastEpoch(run).path("val_average_precision").asDouble())
        .isEqualTo(
            trials(run, "max(val_average_precision) FILTER (state = 'complete')").get(0).get(0));

    Path again = folder.resolve("again");
    Command.run("train", run.resolve("best-job.yaml"), "--out", again).succeeded();
    assertThat(weights(again)).hasSameBinaryContentAs(weights(run));
    assertThat(run.resolve("best-job.yaml")).content().doesNotContain("tune:");
    assertThat(run.resolve("report.html")).exists();
    Command.run("evaluate", run, table).succeeded();

    Path plain = folder.resolve("plain");
    command("train", RATES, plain, SHORT, HELD_OUT).succeeded();
    assertThat(trials(run, "val_log_loss").get(0))
        .containsExactly(Command.lastEpoch(plain).path("val_log_loss").asDouble());
    command("train", "trials: 3", plain, SHORT, HELD_OUT, "--resume").succeeded();
  }

  @Test
  void theFirstTrialShowsTheDefaultsThatTheTableGave() throws IOException {
    String space = "space: {model.members: [2], model.dropout: [0], train.batch_size: [128]}";
    tune(space, run, "--set=model=", "--set=train.batch_size=", "--set=train.epochs=1").succeeded();
    Path plain = folder.resolve("plain");
    command(
            "train",
            "",
            plain,
            HELD_OUT,
            "--set=model=",
            "--set=train.batch_size=",
            "--set=train.epochs=1")
        .succeeded();
    JsonNode given = Json.parse(Files.readString(plain.resolve("model.json"))).path("architecture");
    long steps = Command.lastEpoch(plain).path("step").asLong();
    assertThat(
            trials(
                run,
                "\"model.members\", \"model.dropout\", ceil(192 / \"train.batch_size\")::BIGINT"))
        .containsExactly(
            List.of(given.path("members").asLong(), given.path("dropout").asDouble(), steps),
            List.of(2L, 0.0, 2L));
  }

  @Test
  void aSearchThatIsResumedWithMoreTrialsEndsAsAnUnbrokenOne() {
    Path whole = folder.resolve("whole");
    tune("trials: 7", whole).succeeded();
    assertThat(tune("trials: 7", run, "--deadline=2000-01-01T00:00").status()).isEqualTo(75);
    tune("trials: 3", run, "--resume").succeeded();
    assertThat(tune("trials: 7", run, "--resume").succeeded().err())
        .contains("resuming after 3 trials")
        .doesNotContain("trial 3 starts");
    assertThat(trials(run, "* EXCLUDE seconds")).isEqualTo(trials(whole, "* EXCLUDE seconds"));
    assertThat(weights(run)).hasSameBinaryContentAs(weights(whole));
  }

  @Test
  void aFolderKeepsItsModelUntilAnotherIsWhole() throws IOException {
    tune("trials: 2", run).succeeded();
    byte[] model = Files.readAllBytes(weights(run));
    tune("trials: 2", run).refused("already holds a model");
    tune("trials: 2, " + RATES, run, "--resume").refused("cannot resume", "tune.space");
    command("train", "", run, SHORT, HELD_OUT, "--resume").refused("cannot resume");

    Command failed =
        tune(
            "space: {train.batch_size: [32]}",
            run,
            "--overwrite",
            "--set=optimizer={type: sgd, lr: 1e30}");
    assertThat(failed.status()).isEqualTo(1);
    assertThat(failed.err()).contains("every trial has failed").doesNotContain("\tat ");
    assertThat(weights(run)).hasBinaryContent(model);
    assertThat(trials(run, "state")).containsOnly(List.of("complete"));

    command("train", "", run, SHORT, "--overwrite").succeeded();
    assertThat(run.resolve("trials.csv")).doesNotExist();
    tune("trials: 2", run, "--resume").refused("cannot resume");
  }

  @Test
  void failedTrialsAreRecordedAndTheOthersGoOn() {
    tune("space: {optimizer.lr: [1e30, -1, 0.1]}", run, "--set=optimizer.type=sgd").succeeded();
    assertThat(trials(run, "state || ': ' || coalesce(reason, '')"))
        .map(Object::toString)
        .satisfiesExactlyInAnyOrder(
            first -> assertThat(first).contains("complete"),
            good -> assertThat(good).contains("complete"),
            bad -> assertThat(bad).contains("failed", "-1"),
            diverged -> assertThat(diverged).contains("failed", "loss"));
    tune("space: {model.hidden: [[2000000, 2000000]]}", run, "--overwrite").succeeded();
    assertThat(trials(run, "reason").get(1).toString()).contains("model.hidden", "memory");
  }

  @Test
  void trialsThatNameTheirEpochsKeepTheUsualHoldOut() {
    String stopsSoon = "--set=train.early_stopping={patience: 1, min_delta: 1}";
    command("tune", "space: {train.epochs: [1]}", run, stopsSoon).succeeded();
    assertThat(trials(run, "state, epochs"))
        .containsExactly(List.of("complete", 2L), List.of("complete", 1L));
  }

  @Test
  void withFoldsATrialsScoreIsTheirMean() throws IOException {
    command("tune", "space: {train.epochs: [1, 3]}", run, "--set=train={epochs: 2, folds: 2}")
        .succeeded();
    JsonNode folds = Json.parse(Files.readString(run.resolve("folds.json")));
    assertThat((Double) trials(run, "min(val_log_loss)").get(0).get(0))
        .isCloseTo(folds.at("/mean/val_log_loss").asDouble(), within(1e-12));
    assertThat(trials(run, "state")).hasSize(3).containsOnly(List.of("complete"));
  }

  @Test
  void trialsAreScoredAtTheThresholdsThatTheyChoose() {
    String[] job = {"--set=threshold=f1", "--set=data.validation=\"it's: #1.csv\"", SHORT};
    command("tune", "metric: f1, space: {optimizer.lr: [0.001, 0.00001]}", run, job).succeeded();

    JsonNode scores = Json.parse(Command.run("evaluate", run, table, "--json").succeeded().out());
    assertThat((Double) trials(run, "max(val_f1)").get(0).get(0))
        .isCloseTo(scores.findValue("f1").asDouble(), within(1e-12));
  }

  @Test
  void theDefaultModelsSpaceIsSearchedOnOneStagingAndItsBestJobTrainsItAgain() {
    String small = "--set=model={members: 2}";
    Command search =
        tune("trials: 2", run, small, "--set=train.epochs=1", "--set=optimizer.lr=1e-9")
            .succeeded();
    assertThat(search.err()).containsOnlyOnce("reading ").contains("trial 2 is the best");

    Path again = folder.resolve("again");
    Command.run("train", run.resolve("best-job.yaml"), "--out", again).succeeded();
    assertThat(weights(again)).hasSameBinaryContentAs(weights(run));
  }

  @Test
  void noTrialButTheFirstStartsAfterTheTime() {
    tune("time: 1ms, " + RATES, run).succeeded();
    assertThat(trials(run, "trial")).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          space: {}                                            | job.yaml:6: tune.space is empty
          space: {optimizer.lr: []}                            | tune.space.optimizer.lr is empty
          space: {optimizer.lrr: [1]}                          | unknown key "optimizer.lrr"
          space: {optimizer: {lr: [1]}}                        | under a dotted key
          space: {optimizer.lr: {low: 1, high: 0.1}}           | low must be below high
          space: {optimizer.lr: {low: 0, high: 1, log: true}}  | must be above 0
          space: {optimizer.lr: {low: 0, high: 1, lg: true}}   | unknown key "tune.space.optimizer.lr.lg"
          space: {model.dropout: {low: 0, high: 2}}            | does not fit the job
          space: {train.batch_size: {low: 1.5, high: 9}}       | must be a whole number
          space: {train.seed: [1, 2]}                          | cannot be searched
          trials: 0                                            | tune.trials must be at least 1
          metric: acuracy                                      | accuracy
          """)
  void aBadSectionIsRefusedByBothCommands(String tune, String cause) {
    command("tune", tune, run).refused(cause);
    command("train", tune, run).refused(cause);
    assertThat(run).doesNotExist();
  }

  @Test
  void aSearchDoesNotReplaceTheModelThatItStartsFrom() {
    command("train", "", run, SHORT).succeeded();
    tune("trials: 2", run, "--overwrite", "--set=model.init=" + run)
        .refused("Choose another --out");
  }

  @Test
  void aSearchNeedsValidationAndAMetricThatItsTrialsShare() {
    command("tune", "", run, SHORT).refused("data.validation is needed");
    tune("metric: rmse", run).refused("does not fit a binary task");
    String losses = "--set=loss=binary_cross_entropy";
    tune("metric: loss, space: {loss.pos_weight: [2]}", run, losses).refused("losses differ");
    assertThat(run).doesNotExist();
  }
}
