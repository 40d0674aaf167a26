package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.nio.file.Path;
import java.time.LocalDate;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OutOfRangeTest {
  private static final String HEADER = "x,constant,day,clock,v,y";
  private static final String JOB =
      """
      data: {train: t.csv, label: y, columns: {v: {type: tensor, standardize: true}}}
      train: {epochs: 1, tensorboard: false}
      cluster: {replicas: 1}
      """;

  /** The ends of every range, and then rows that go past them in one column. */
  private static final List<String> LATER =
      List.of(
          "39,5,2024-03-04,09:39,\"[39, 1]\"",
          "1e30,5,2024-03-04,09:39,\"[39, 1]\"",
          "39,-900,2024-03-04,09:39,\"[39, 1]\"",
          "39,5,2031-08-17 15:00,09:39,\"[39, 1]\"",
          "39,5,2024-03-04,21:00,\"[39, 1]\"",
          "39,5,2024-03-04,09:39,\"[4000, -7]\"");

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"{members: 2, hidden: [8]}", "{type: mlp, hidden: [8]}"})
  void aValueOutsideTrainingsRangeIsReadAsItsEndAndCounted(String model) {
    TableRuns runs = new TableRuns(folder, JOB);
    runs.table(
        "t.csv",
        HEADER,
        IntStream.range(0, 40),
        i ->
            "%d,5,%s,09:%02d,\"[%d, 1]\",%d.5"
                .formatted(i, LocalDate.of(2024, 3, 1 + i % 4), i, i, i % 7));
    runs.train("run", "model=" + model).succeeded();
    Path later = runs.table("later.csv", HEADER, IntStream.range(0, 6), i -> LATER.get(i) + ",1");

    double[] answers = runs.predictions("run", later, "prediction");
    assertThat(answers).containsOnly(new double[] {answers[0]}, within(1e-6));
    String[] counts =
        Stream.concat(
                Stream.of("5 columns have a value outside the range"),
                Stream.of("x", "constant", "day", "clock", "v")
                    .map(name -> "\"" + name + "\" in 1 row"))
            .toArray(String[]::new);
    assertThat(runs.evaluate("run", later).succeeded().err()).contains(counts);
    Path out = folder.resolve("p.csv");
    assertThat(Command.run("predict", folder.resolve("run"), later, "--out", out).err())
        .contains(counts);
    assertThat(runs.evaluate("run", folder.resolve("t.csv")).err()).doesNotContain("outside");
  }
}
