package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Rows to validate on that leave a score without a value. */
class UndefinedScoresTest {
  private static final String JOB =
      """
      data: {train: t.csv, validation: v.csv, label: y}
      model: {type: mlp, hidden: []}
      optimizer: {lr: 0.3}
      train: {epochs: 2, batch_size: 30, tensorboard: false}
      """;

  @TempDir Path folder;

  private TableRuns runs(int classes, IntFunction<String> validationLabel) {
    TableRuns runs = new TableRuns(folder, JOB);
    runs.table(
        "t.csv", "x,y", IntStream.range(0, 180), i -> "x" + i % classes + ",c" + i % classes);
    runs.table(
        "v.csv",
        "x,y",
        IntStream.range(0, 30),
        i -> "x" + i % classes + "," + validationLabel.apply(i));
    return runs;
  }

  @Test
  void amongManyClassesAnUnseenLabelIsAMissThatIsCounted() throws IOException {
    TableRuns runs = runs(30, i -> (i < 24 ? "c" : "new") + i);
    String told = "6 rows with a label that training never saw";
    assertThat(runs.train("run").succeeded().err()).contains(told);
    assertThat(folder.resolve("run/report.html"))
        .content()
        .containsPattern("<tr><th>\\(unseen in training\\)</th><td>");
    Command all = runs.evaluate("run", folder.resolve("v.csv"));
    assertThat(all.err()).contains(told);
    Path known = runs.table("known.csv", "x,y", IntStream.range(0, 24), i -> "x" + i + ",c" + i);
    Map<String, Double> seen = TableRuns.scores(runs.evaluate("run", known));
    assertThat(seen.get("accuracy")).isGreaterThan(0.5);
    assertThat(TableRuns.scores(all).get("accuracy"))
        .isCloseTo(seen.get("accuracy") * 24 / 30, within(1e-9))
        .isEqualTo(Command.lastEpoch(folder.resolve("run")).path("val_accuracy").asDouble());
    assertThat(TableRuns.scores(all).get("loss")).isCloseTo(seen.get("loss"), within(1e-6));
  }

  @Test
  void amongFewClassesItIsTakenForAMisspelling() {
    runs(3, i -> "c" + i).train("run").refused("v.csv:5", "data.label_map");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "train.early_stopping={monitor: val_auc} | early stopping watches val_auc",
        "schedule={type: plateau, monitor: val_auc} | the schedule watches val_auc"
      })
  void aMonitorThatIsUndefinedEndsTheRunWithTheReason(String setting, String watching) {
    runs(2, i -> "c0")
        .train("run", setting)
        .refused("validation after step 6: " + watching, "are all of one class");
  }

  @Test
  void noColumnHasAnImportanceWhereNoRowCounts() {
    TableRuns runs = runs(30, i -> "new");
    runs.train("run", "data.validation=").succeeded();
    Command.run("explain", folder.resolve("run"), folder.resolve("v.csv"))
        .refused("v.csv", "a label that training never saw");
  }

  @Test
  void checkpointsAreNotRankedByTheLossOfNoRows() {
    runs(30, i -> "new")
        .train("run")
        .refused("best checkpoint watches val_loss", "no validation row counts");
  }
}
