package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Training again: from an earlier model, or into its folder. */
class RetrainingTest {
  @TempDir Path folder;

  /** Whether a plan's customers leave alternates with its letter, so a neighbour's row is wrong. */
  private Path month(String name, String plans, int meanAge) {
    StringBuilder rows = new StringBuilder("region,plan,tags,age,y\n");
    for (int row = 0; row < 240; row++) {
      char plan = plans.charAt(row % plans.length());
      rows.append(
              String.join(
                  ",",
                  name + row % 7,
                  "" + plan,
                  plan + "|t" + row % 5,
                  "" + (meanAge + row % 11),
                  plan % 2 == 0 ? "yes" : "no"))
          .append('\n');
    }
    return Command.write(folder.resolve(name + ".csv"), rows.toString());
  }

  private Command train(String table, String out, String model, Object... flags) {
    Path job =
        Command.write(
            folder.resolve("job.yaml"),
            "{data: {train: "
                + table
                + ".csv, label: y}, model: {"
                + model
                + "}, optimizer: {lr: 0.02}, train: {epochs: 3, batch_size: 40}}");
    return Command.run(
        Stream.concat(Stream.of("train", job, "--out", folder.resolve(out)), Arrays.stream(flags))
            .toArray());
  }

  private double[] predictions(String run, Path table) {
    Path out = folder.resolve("out.csv");
    Command.run("predict", folder.resolve(run), table, "--out", out).succeeded();
    return Command.probabilities(out);
  }

  private JsonNode column(String run, int index) throws IOException {
    return Json.parse(Files.readString(folder.resolve(run).resolve("model.json")))
        .path("columns")
        .path(index);
  }

  /** Each file's checksum by its path, but for the logs, which every start adds to. */
  private Map<Path, String> contents(String run) throws IOException {
    try (Stream<Path> files = Files.walk(folder.resolve(run))) {
      return files
          .filter(file -> Files.isRegularFile(file) && !file.getParent().endsWith("logs"))
          .collect(Collectors.toMap(file -> file, file -> Disk.checksum(List.of(file))));
    }
  }

  private void assertSameModel(String run, String other) {
    assertThat(folder.resolve(run).resolve("model.safetensors"))
        .hasSameBinaryContentAs(folder.resolve(other).resolve("model.safetensors"));
  }

  @ParameterizedTest
  @CsvSource({
    "mlp, jan/model.safetensors, abcdef",
    "deepfm, jan, abcdefgh",
    "ensemble, jan, abcdefgh",
    "dlrm, jan/checkpoints/step-000000000018-epochs-000003, ace"
  })
  void aModelGoesOnWithItsOwnEncodersAndAtFirstPredictsAsItDid(
      String type, String init, String plans) throws IOException {
    month("jan", "bcdefg", 30);
    Path february = month("feb", plans, 60);
    train("jan", "jan", "type: " + type + ", hidden: [8], dropout: 0.1").succeeded();
    assertThat(train("feb", "feb", "init: " + init, "--set=optimizer.lr=1e-12").succeeded().err())
        .contains(
            "kept the weights and the encoders of 4 columns",
            "\"plan\" kept 6 values and added " + (plans.contains("h") ? 2 : 1) + " new value");
    assertThat(predictions("feb", february))
        .containsExactly(predictions("jan", february), within(1e-5));
    assertThat(column("feb", 1).path("values").toString())
        .startsWith("[\"b\",\"c\",\"d\",\"e\",\"f\",\"g\",\"a\"");
    assertThat(column("feb", 3)).isEqualTo(column("jan", 3));
  }

  @Test
  void newValuesLearnRowsOfTheirOwnAlsoInTheEarlierModelsFolder() {
    month("jan", "bcdefg", 30);
    Path february = month("feb", "abcdefh", 30);
    train("jan", "run", "hidden: [8]").succeeded();
    assertThat(train("jan", "run", "init: run", "--overwrite", "--resume").succeeded().err())
        .doesNotContain("resuming");
    train("feb", "run", "init: run", "--overwrite").succeeded();
    double[] chances = predictions("run", february);
    IntStream.range(0, 7)
        .forEach(row -> assertThat(chances[row] > 0.5).isEqualTo("abcdefh".charAt(row) % 2 == 0));
    train("feb", "run", "init: run", "--overwrite", "--resume").succeeded();
    assertThat(predictions("run", february)).containsExactly(chances);
  }

  @Test
  void whatAnEarlierModelCannotTakeIsNamed() throws IOException {
    Path table = month("jan", "bcdefg", 30);
    train("jan", "jan", "hidden: [8]").succeeded();
    train("jan", "new", "init: jan", "--set=data.columns.age=category")
        .refused("data.columns.age", "differs from model.init");
    train("jan", "new", "init: jan", "--set=data.positive=no")
        .refused("\"yes\" as the positive class");
    train(
            "jan",
            "new",
            "init: jan",
            "--set=data.columns.tags={type: multi_category, separator: ';'}")
        .refused("data.columns.tags", "differs from model.init");
    train("jan", "new", "init: jan, dropout: 0.1").refused("model.dropout", "on or off");
    String rows = Files.readString(table);
    Command.write(table, rows.replaceFirst("yes", "maybe"));
    train("jan", "new", "init: jan").refused("no output for the class \"maybe\"");
    Command.write(table, rows.replaceFirst("age", "years"));
    train("jan", "new", "init: jan").refused("age");
    Command.write(table, rows.replace("\n", ",more\n"));
    assertThat(train("jan", "new", "init: jan").succeeded().err())
        .contains("\"more\" is no input of the model in model.init");
  }

  @Test
  void aNewClassGetsANewHeadOnTheEarlierLayersAndGrownTables() throws IOException {
    month("jan", "bcdefg", 30);
    Path february = month("feb", "abcdef", 30);
    Command.write(february, Files.readString(february).replaceAll("(,a,.*)no", "$1maybe"));
    train("jan", "jan", "hidden: [8]").succeeded();
    train("feb", "feb", "init: jan").refused("\"maybe\"", "model.init.partial");

    String still = "--set=optimizer={type: sgd, lr: 1e-30}";
    assertThat(
            train("feb", "feb", "init: jan", "--set=model.init.partial=true", still)
                .succeeded()
                .err())
        .contains(
            "fitted the label anew",
            "model.init: loaded 4 tensors",
            "deep.2.weight has the shape [1, 8] where the model has [3, 8]");
    train("feb", "fresh", "hidden: [8]", still).succeeded();
    assertThat(weights("feb", "deep.0.weight")).isEqualTo(weights("jan", "deep.0.weight"));
    assertThat(weights("feb", "deep.2.weight")).isEqualTo(weights("fresh", "deep.2.weight"));
    double[] bag = weights("jan", "table.bag0.weight");
    assertThat(weights("feb", "table.bag0.weight")).hasSize(bag.length + 16).startsWith(bag);
  }

  @Test
  void layersMoveAndAreLeftOutByNameWhileTheRestMustFit() {
    month("jan", "bcdefg", 30);
    train("jan", "jan", "hidden: [8]").succeeded();
    train("jan", "new", "init: jan, hidden: [8, 8]")
        .refused("deep.4.weight is missing", "model.init.partial");
    train("jan", "new", "init: {from: jan, exclude: tabel}")
        .refused("job.yaml:1: model.init", "\"tabel\" to exclude");
    train("jan", "new", "init: {from: jan, partial: true}, type: dlrm, embedding_dim: 3")
        .refused("none of the weights");

    String model =
        "init: {from: jan, rename: {deep.2: deep.4}, exclude: [deep.2, '*.bag*']}, hidden: [8, 8]";
    String still = "--set=optimizer={type: sgd, lr: 1e-30}";
    assertThat(train("jan", "new", model, still).succeeded().err())
        .contains("loaded 5 tensors; excluded table.bag0.weight, deep.2.weight, deep.2.bias");
    train("jan", "fresh", "hidden: [8, 8]", still).succeeded();
    assertThat(weights("new", "deep.4.weight")).isEqualTo(weights("jan", "deep.2.weight"));
    assertThat(weights("new", "table.bag0.weight"))
        .isEqualTo(weights("fresh", "table.bag0.weight"));
    assertThat(
            train("jan", "new", model, still, "--resume", "--set=train.epochs=4").succeeded().err())
        .contains("resuming after step 18")
        .doesNotContain("loaded");
  }

  @Test
  void aSecondLabelKeepsTheNetworkUnderItsNewName() {
    month("jan", "bcdefg", 30);
    train("jan", "jan", "hidden: [8]", "--set=data.columns.age=ignore").succeeded();
    assertThat(
            train(
                    "jan",
                    "both",
                    "init: {from: jan, partial: true, rename: {'': network}}",
                    "--set=data.label=[y, age]")
                .succeeded()
                .err())
        .contains("loaded 4 tensors", "network.deep.2.bias has the shape [1]");
  }

  @Test
  void aScriptTakesOverPartOfAnEarlierOneAndKeepsItsOwnValuesForTheRest() {
    Command.write(
        folder.resolve("four.csv"), "a,b,c,d,y\n" + "1.5,2,3,4,yes\n4.5,3,2,1,no\n".repeat(20));
    Path file = Path.of("../lockstep-core/src/test/resources/reference/saved-on-gpu.pt");
    String script = "type: torchscript, path: '" + file.toAbsolutePath() + "'";
    train("four", "jan", script).succeeded();

    String model = script + ", init: {from: jan, exclude: '*.bias'}, freeze: out.bias";
    assertThat(
            train("four", "feb", model, "--set=optimizer={type: sgd, lr: 1e-30}").succeeded().err())
        .contains("excluded out.bias");

    assertThat(weights("feb", "out.weight"))
        .isEqualTo(weights("jan", "out.weight"))
        .doesNotContain(1);
    assertThat(weights("feb", "out.bias")).containsOnly(0).isNotEqualTo(weights("jan", "out.bias"));
  }

  private double[] weights(String run, String name) {
    try (Scope scope = Scope.open()) {
      return Safetensors.read(folder.resolve(run).resolve("model.safetensors"))
          .get(name)
          .toDoubleArray();
    }
  }

  @Test
  void aResumedRunTakesItsEncodersFromItsCheckpoint() {
    month("jan", "bcdefg", 30);
    month("feb", "abcdef", 60);
    month("mar", "uvwxyz", 90);
    train("jan", "first", "hidden: [8]").succeeded();
    train("feb", "unbroken", "init: first").succeeded();
    train("feb", "run", "init: first", "--set=train.epochs=1").succeeded();
    train("mar", "first", "hidden: [8]", "--overwrite").succeeded();
    assertThat(train("feb", "run", "init: first", "--resume").succeeded().err())
        .contains("resuming after step 6");
    assertSameModel("run", "unbroken");
  }

  @Test
  void anOverwriteThatFailsLeavesAllOfTheEarlierRun() throws IOException {
    month("jan", "bcdefg", 30);
    train("jan", "run", "hidden: [8]").succeeded();
    Map<Path, String> before = contents("run");
    assertThat(train("jan", "run", "hidden: [8]", "--overwrite", "--set=optimizer.lr=1e30").err())
        .contains("not finite");
    assertThat(contents("run")).isEqualTo(before);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"optimizer.lr=0.1", "train.seed=1", "train.epochs=4", "data.train=feb.csv"})
  void overwritingWithResumeNeverGoesOnFromAnotherJobsCheckpoints(String change)
      throws IOException {
    month("jan", "bcdefg", 30);
    month("feb", "abcdef", 30);
    train("jan", "run", "hidden: [8]").succeeded();
    train("jan", "unbroken", "hidden: [8]", "--set", change).succeeded();
    assertThat(
            train("jan", "run", "hidden: [8]", "--set", change, "--overwrite", "--resume")
                .succeeded()
                .err())
        .contains("another job's")
        .doesNotContain("resuming");
    assertSameModel("run", "unbroken");
    assertThat(contents("run")).hasSameSizeAs(contents("unbroken"));
  }

  @Test
  void anInterruptedOverwriteKeepsTheEarlierRunAndGoesOnFromItsOwnCheckpoints() throws IOException {
    month("jan", "bcdefg", 30);
    train("jan", "run", "hidden: [8]").succeeded();
    train("jan", "unbroken", "hidden: [4]").succeeded();
    Map<Path, String> before = contents("run");
    assertThat(
            train("jan", "run", "hidden: [4]", "--overwrite", "--deadline=2001-01-01T00:00")
                .status())
        .isEqualTo(75);
    assertThat(contents("run").values()).containsAll(before.values());
    assertThat(train("jan", "run", "hidden: [4]", "--overwrite", "--resume").succeeded().err())
        .contains("resuming after step");
    assertSameModel("run", "unbroken");
    assertThat(contents("run")).hasSameSizeAs(contents("unbroken"));
  }

  @Test
  void anOverwriteThatFailsLeavesTheCheckpointsOfAnUnfinishedRun() throws IOException {
    month("jan", "bcdefg", 30);
    assertThat(
            train("jan", "run", "hidden: [8]", "--overwrite", "--deadline=2001-01-01T00:00")
                .status())
        .isEqualTo(75);
    Map<Path, String> before = contents("run");
    assertThat(train("jan", "run", "hidden: [8]", "--overwrite", "--set=optimizer.lr=1e30").err())
        .contains("not finite");
    assertThat(contents("run")).isEqualTo(before);
  }

  @Test
  void theEarlierJobDoesNotGoOnFromAnUnfinishedOverwriteAndCanBeHadBack() throws IOException {
    month("jan", "bcdefg", 30);
    train("jan", "run", "hidden: [8]").succeeded();
    assertThat(
            train(
                    "jan",
                    "run",
                    "hidden: [8]",
                    "--overwrite",
                    "--set=optimizer.lr=0.5",
                    "--deadline=2001-01-01T00:00")
                .status())
        .isEqualTo(75);
    train("jan", "run", "hidden: [8]", "--resume").refused("another job", "optimizer.lr");
    CheckpointFolder.checkpointsIn(folder.resolve("run/checkpoints")).forEach(Disk::deleteFolder);
    assertThat(train("jan", "run", "hidden: [8]", "--resume").succeeded().err())
        .contains("resuming after step 18");
  }

  @Test
  void anOverwrittenRunsFilesStayPrivate() throws IOException {
    month("jan", "bcdefg", 30);
    train("jan", "run", "hidden: [8]").succeeded();
    List<Path> files =
        Stream.of("model.json", "model.safetensors", "history.jsonl", "report.html")
            .map(folder.resolve("run")::resolve)
            .toList();
    for (Path file : files) {
      Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
    }
    for (String flag : List.of("--overwrite", "--resume")) {
      train("jan", "run", "hidden: [8]", flag).succeeded();
      for (Path file : files) {
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
            .as(flag + " " + file)
            .isEqualTo("rw-------");
      }
    }
  }

  @Test
  void aRunDoesNotWriteOverItsOwnTable() throws IOException {
    Path table =
        Files.copy(
            month("jan", "bcdefg", 30),
            Files.createDirectory(folder.resolve("run")).resolve("history.jsonl"));
    train("jan", "run", "", "--set=data.train=run/history.jsonl").refused("its own input");
    assertThat(table).hasSameBinaryContentAs(folder.resolve("jan.csv"));
  }
}
