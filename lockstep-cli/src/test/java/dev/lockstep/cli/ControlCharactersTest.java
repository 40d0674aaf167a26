package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ControlCharactersTest {
  /**
   * Sets a title, clears the screen by a C1 control, overwrites the line, and reverses the rest.
   */
  private static final String CONTROLS = "\033]0;x\007" + (char) 0x9b + "2J\r" + (char) 0x202e;

  private static final String SHOWN = "\\u001b]0;x\\u0007";

  private static final String CONTROL = "[\\p{Cc}\\p{Cf}&&[^\\n\\t]]";

  @TempDir Path folder;

  private static void assertInert(String output) {
    assertThat(output).contains(SHOWN).doesNotContainPattern(CONTROL);
  }

  @Test
  void namesAndCellsAreShownAsTextOnBothStreamsAndInTheLog() throws IOException {
    String rows =
        IntStream.range(0, 40)
            .mapToObj(i -> i % 7 + ",1,\"" + CONTROLS + i % 2 + "\"\n")
            .collect(Collectors.joining("", "x,\"constant" + CONTROLS + "\",y\n", ""));
    String name = "\033]0;x\007\r.csv";
    Path table = Command.write(folder.resolve(name), rows);
    Command draft = Command.run("init", table, "--label", "y").succeeded();
    assertInert(draft.out() + draft.err());

    Path job = Command.write(folder.resolve("job.yaml"), draft.out());
    Path run = folder.resolve(name + "-run");
    assertInert(
        Command.run("train", job, "--out", run, "--set", "train.epochs=1").succeeded().err());
    assertInert(Files.readString(run.resolve("logs/rank-0.log")));
    assertInert(
        Command.run("predict", run, table, "--out", folder.resolve("out" + name))
            .succeeded()
            .err());
    Command scores = Command.run("evaluate", run, table).succeeded();
    assertThat(scores.out() + scores.err()).doesNotContainPattern(CONTROL);
  }

  @Test
  void aLineEndInAPathStartsNoLineOfTheLog() throws IOException {
    Path table =
        Command.write(folder.resolve("a\nforged.csv"), "x,y\n" + "1,0\n2,1\n3,0\n4,1\n".repeat(10));
    Path job = Command.write(folder.resolve("job.yaml"), "data: {train: '*.csv', label: y}");
    Path run = folder.resolve("run\nforged");

    String shown =
        Command.run("train", job, "--out", run, "--set", "train.epochs=1").succeeded().err()
            + Command.run("predict", run, table, "--out", folder.resolve("b\nforged.txt"))
                .succeeded()
                .err()
            + Files.readString(run.resolve("logs/rank-0.log"));

    assertThat(shown).contains("run\\u000aforged").doesNotContain("\nforged");
  }

  @Test
  void errorsShowThemAsTextToo() {
    Path missing = folder.resolve("\033]0;x\007.yaml");
    assertInert(Command.run("train", missing).err());
    assertInert(Command.run("train", missing, "--verbose").err());
    assertInert(Command.run("train", missing, "--" + CONTROLS).err());
  }
}
