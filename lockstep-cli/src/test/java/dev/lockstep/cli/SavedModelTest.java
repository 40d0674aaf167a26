package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.model.Model;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the commands that read a run folder may do to it, and what it may do to them. */
class SavedModelTest {
  @TempDir Path folder;
  Path run;

  @BeforeEach
  void copyRun() throws IOException {
    Command.copy(Path.of("src/test/resources/format-1"), folder);
    run = folder.resolve("run");
  }

  private Command predict(Path out) {
    return Command.run("predict", run, folder.resolve("test.csv"), "--out", out);
  }

  @Test
  void predictionsReplaceNoPartOfAnyModelOrCheckpoint() throws IOException {
    Command.copy(run, folder.resolve("other"));
    Files.createSymbolicLink(folder.resolve("link.csv"), run.resolve("model.json"));
    Files.createSymbolicLink(folder.resolve("alias"), run);
    for (String name :
        List.of(
            "run/model.json",
            "run/model.safetensors",
            "run/history.jsonl",
            "other/../run/model.json",
            "other/model.json",
            "link.csv",
            "alias/model.safetensors",
            "checkpoints/step-000000000010-epochs-000002/checkpoint.json")) {
      byte[] before = Files.readAllBytes(folder.resolve(name));
      predict(folder.resolve(name)).refused("would be lost");
      assertThat(folder.resolve(name)).hasBinaryContent(before);
    }
    predict(run.resolve("scores.csv")).succeeded();
  }

  @Test
  void predictionsAreAsPrivateAsTheFileThatTheyReplace() throws IOException {
    Path scores = Command.write(folder.resolve("scores.csv"), "secret");
    Path link = Files.createSymbolicLink(folder.resolve("latest.csv"), scores);
    Files.setPosixFilePermissions(scores, PosixFilePermissions.fromString("rw-------"));
    for (Path out : List.of(link, scores)) {
      predict(out).succeeded();
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(out)))
          .isEqualTo("rw-------");
      assertThat(scores).content().startsWith("prediction");
    }
  }

  @Test
  void aScriptIsNotEvenOpenedUnlessItsFolderIsTrusted() throws IOException {
    ObjectNode description = (ObjectNode) Json.parse(Files.readString(run.resolve("model.json")));
    description.putObject("architecture").put("type", "torchscript").put("path", "net.pt");
    Command.write(run.resolve("model.json"), description.toString());
    Command.write(run.resolve("model.pt"), "no module");
    predict(folder.resolve("scores.csv")).refused("--trust");
    Command.run("evaluate", run, folder.resolve("test.csv")).refused("--trust");
    assertThatThrownBy(() -> Model.load(run)).hasMessageContaining("Model.loadTrusted");
    Command.run("evaluate", run, folder.resolve("test.csv"), "--trust")
        .refused("is not a module saved by");
    assertThatThrownBy(() -> Model.loadTrusted(run))
        .hasMessageContaining("is not a module saved by");
  }

  @ParameterizedTest
  @CsvSource({"format-2-text, predict, probability", "format-2-recommender, recommend, score"})
  void textsAndRecommendersOfFormatTwoAnswerAsTheyDid(
      String name, String command, String column, @TempDir Path scratch) {
    Path fixture = Path.of("src/test/resources", name);
    Path out = scratch.resolve("answers.csv");
    Command.run(command, fixture.resolve("run"), fixture.resolve("train.csv"), "--out", out)
        .succeeded();
    Function<Path, double[]> read =
        file ->
            Command.sql("SELECT " + column + " FROM '" + file + "'").stream()
                .mapToDouble(row -> (Double) row.get(0))
                .toArray();
    assertThat(read.apply(out))
        .isNotEmpty()
        .containsExactly(read.apply(fixture.resolve("answers.csv")), within(1e-5));
  }
}
