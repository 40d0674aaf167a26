package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.model.Model;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Columns that are the label under another name. */
class LeakTest {
  @TempDir Path folder;

  private List<String> inputs(String header, IntFunction<String> row, String... settings) {
    Command.write(
        folder.resolve("t.csv"),
        IntStream.range(0, 120)
            .mapToObj(row)
            .collect(Collectors.joining("\n", header + "\n", "\n")));
    Path job =
        Command.write(
            folder.resolve("job.yaml"),
            "{data: {train: t.csv, label: y}, model: {hidden: []}, train: {epochs: 1}}");
    Path run = folder.resolve("run");
    String said =
        Command.run(
                Stream.concat(
                        Stream.of("train", job, "--out", run, "--overwrite"),
                        Arrays.stream(settings).map(each -> "--set=" + each))
                    .toArray())
            .succeeded()
            .err();
    try (Model model = Model.load(run)) {
      assertThat(said.contains("one-to-one"))
          .isEqualTo(model.columns().size() < header.split(",", -1).length - 1);
      return model.columns();
    }
  }

  @Test
  void aColumnThatIsOneToOneWithTheClassesIsLeftOutUnlessTheJobAsksForIt() {
    IntFunction<String> row = i -> i % 7 + ",c" + i % 3 + "," + (5 - i % 3) / 2.0 + "," + i % 3;
    assertThat(inputs("x,text,number,y", row)).containsExactly("x");
    assertThat(Command.run("init", folder.resolve("t.csv"), "--label", "y").succeeded().out())
        .contains("text: ignore # is one-to-one");
    assertThat(inputs("x,text,number,y", row, "data.columns.text=category"))
        .containsExactly("x", "text");
  }

  @Test
  void aValueThatIsMissingForOneClassAloneGivesItAwayToo() {
    assertThat(inputs("x,gone,y", i -> i % 7 + (i % 2 == 0 ? ",,no" : ",left,yes")))
        .containsExactly("x");
  }

  @Test
  void theOnlyInputStays() {
    assertThat(inputs("text,y", i -> "c" + i % 3 + "," + i % 3)).containsExactly("text");
  }

  @Test
  void columnsThatOnlyPredictTheClassesOrANumberStay() {
    assertThat(
            inputs(
                "finer,nearly,y", i -> "c" + i % 6 + ",c" + (i == 100 ? 0 : i % 3) + "," + i % 3))
        .containsExactly("finer", "nearly");
    assertThat(inputs("x,other,y", i -> i % 9 + "," + i % 7 + "," + i % 9 * 1.5))
        .containsExactly("x", "other");
  }
}
