package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The solver is a script that writes one frame. */
class StudyTest {
  private static final String FRAME =
      "printf 'LKS1\\25\\0\\0\\0\\0\\0\\0\\0\\1\\0\\0\\0\\1\\0\\0\\0u\\1\\0\\0\\0\\0\\0\\0\\0'\n";

  @TempDir Path folder;

  private Command study(String script, String... changes) {
    Command.write(folder.resolve("solver.sh"), script);
    Path study =
        Command.write(
            folder.resolve("study.yaml"),
            """
        {parameters: {a: [0, 1]}, fields: {u: 1}, steps: 1, simulations: 3, buffer: fifo, model: {layers: [{linear: 1}]},
         solver: {command: [sh, solver.sh, "{simulation}", "$(x) {a}"], protocol: pipe, max_failures: 2}}
        """);
    return Command.run(
        Stream.concat(
                Stream.of("study", study, "--out", folder.resolve("run"), "--overwrite"),
                Arrays.stream(changes).map(change -> "--set=" + change))
            .toArray());
  }

  @Test
  void aSolverThatCrashesOrFallsSilentRunsAgainAndThenWithNewParameters() throws IOException {
    String script =
        "echo \"$2\" >&2\n[ $1 = 1 ] && exit 3\n"
            + FRAME
            + "[ $1 = 2 ] && mkdir once && exec sleep 100\nexit 0\n";
    assertThat(
            study(script, "solver.silence=2s", "solver.start_timeout=1m", "test=[echo, fine]")
                .succeeded()
                .err())
        .contains(
            "simulation 1 exited with status 3, and runs again",
            "new parameters are drawn",
            "simulation 2 sent nothing for 2 s",
            "test: fine");
    JsonNode report = Json.parse(Files.readString(folder.resolve("run/study.json")));
    assertThat(report.get("simulations"))
        .hasToString("{\"done\":3,\"failed_runs\":3,\"redrawn\":1}");
    assertThat(report.get("samples_by_uses")).hasToString("{\"1\":3}");
    assertThat(report.get("buffered_by_step")).isNotEmpty();
    assertThat(Files.readString(folder.resolve("run/logs/solvers/simulation-3.log")))
        .matches("\\$\\(x\\) 0\\.\\d+\n");
  }

  @Test
  void aSolverThatCanNeverStartFailsTheStudyWithItsOutput() {
    study("echo no licence >&2; exit 1").refused("exited with status 1", "no licence");
    study("", "solver.command=[./absent]", "validation=1").refused("absent");
    study("echo hello, world").refused("standard error");
  }

  @Test
  void aBadStudyIsRefusedByItsKey() {
    study("", "parameters.a=[1, 0]").refused("parameters.a");
    study("", "buffer={type: firo, capacity: 5, watermark: 6}")
        .refused("buffer", "above the capacity");
    study("", "fields.u=2").refused("model.layers", "2 values");
    study("", "train.epochs=2").refused("train.epochs");
    study("", "solver.paralel=2").refused("Did you mean");
  }

  @Test
  void aCheckpointOfFormatOneHasItsSamplesAndRunsOnlyWhatIsMissing() throws IOException {
    Command.copy(Path.of("src/test/resources/format-1-study"), folder);
    Command.write(folder.resolve("solver.sh"), FRAME);
    Path run = folder.resolve("run");
    Command.run(
            "study",
            folder.resolve("study.yaml"),
            "--out",
            run,
            "--resume",
            "--checkpoint-dir",
            folder.resolve("checkpoints"))
        .succeeded();
    assertThat(Json.parse(Files.readString(run.resolve("study.json"))).get("samples_by_uses"))
        .hasToString("{\"2\":3}");
    assertThat(run.resolve("logs/solvers").toFile().list()).containsExactly("simulation-2.log");
  }
}
