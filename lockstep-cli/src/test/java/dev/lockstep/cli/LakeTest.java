package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Folders against one file of the same rows. checks/test_lakes.py has those that Spark writes. */
class LakeTest {
  private static final String ROWS =
      " FROM (SELECT range n, round(sin(range), 3) x, ['east', 'north'][range // 200 + 1] region,"
          + " round(x + range // 200, 3) y FROM range(400)) ";

  @TempDir private Path folder;

  @Test
  void partitionFoldersGiveTheModelOfTheFlatTable() {
    for (String region : List.of("east", "north")) {
      parquet("lake/region=" + region, "SELECT x, y" + ROWS + "WHERE region = '" + region + "'");
    }
    assertLakeGivesTheModelOf("SELECT x, region, y" + ROWS);

    Path scores = folder.resolve("scores.csv");
    Path north = folder.resolve("lake/region=north/part.parquet");
    Command.run("predict", folder.resolve("lake-run"), north, "--out", scores, "--keep", "region")
        .succeeded();
    assertThat(Command.sql("SELECT region FROM '" + scores + "'"))
        .hasSize(200)
        .containsOnly(List.of("north"));
  }

  @Test
  void aRunDoesNotResumeOnceAPartitionHasAnotherValue() throws IOException {
    parquet("lake/region=east", "SELECT x, y" + ROWS);
    parquet("lake/region=north", "SELECT x, y" + ROWS);
    train("lake");
    Files.move(folder.resolve("lake/region=north"), folder.resolve("lake/region=west"));
    Command.run(
            "train", folder.resolve("lake.yaml"), "--out", folder.resolve("lake-run"), "--resume")
        .refused("cannot resume", "the training data");
  }

  @Test
  void aColumnThatOnlyLaterFilesHaveIsAnInput() {
    parquet("lake/1", "SELECT x, y" + ROWS + "WHERE n < 100");
    parquet("lake/2", "SELECT x, region, y" + ROWS + "WHERE n >= 100");
    assertThat(assertLakeGivesTheModelOf("SELECT x, if(n < 100, NULL, region) region, y" + ROWS))
        .contains("has no column \"region\"");
  }

  @Test
  void aStructIsItsFieldsThoughOneFileHasOnlyNullsForIt() {
    parquet("lake/1", "SELECT x, NULL s, y" + ROWS + "WHERE n < 100");
    parquet("lake/2", "SELECT x, {'k': n % 3} s, y" + ROWS + "WHERE n >= 100");
    assertLakeGivesTheModelOf("SELECT x, if(n < 100, NULL, {'k': n % 3}) s, y" + ROWS);
  }

  @Test
  void aDeltaTableIsTrainedOnItsLiveRowsAlone() {
    parquet("lake/dead", "SELECT x, -y y" + ROWS);
    parquet("lake/live", "SELECT x, y" + ROWS);
    Command.write(
        folder.resolve("lake/_delta_log/00000000000000000000.json"),
        """
        {"protocol": {"minReaderVersion": 1}}
        {"metaData": {"schemaString": "{\\"fields\\": [{\\"name\\": \\"x\\"}, {\\"name\\": \\"y\\"}]}"}}
        {"add": {"path": "dead/part.parquet"}}
        """);
    Command.write(
        folder.resolve("lake/_delta_log/00000000000000000001.json"),
        """
        {"remove": {"path": "dead/part.parquet"}}
        {"add": {"path": "live/part.parquet"}}
        """);
    assertThat(assertLakeGivesTheModelOf("SELECT x, y" + ROWS)).contains("400 training rows");
  }

  /** Returns what training on the folder printed. */
  private String assertLakeGivesTheModelOf(String flat) {
    parquet("flat", flat);
    train("flat");
    Command lake = train("lake");
    assertThat(folder.resolve("lake-run/model.safetensors"))
        .hasSameBinaryContentAs(folder.resolve("flat-run/model.safetensors"));
    return lake.out() + lake.err();
  }

  private Command train(String table) {
    Path job =
        Command.write(
            folder.resolve(table + ".yaml"),
            "{data: {train: " + table + ", label: y}, model: {hidden: [4]}, train: {epochs: 1}}");
    return Command.run("train", job, "--out", folder.resolve(table + "-run")).succeeded();
  }

  private void parquet(String into, String query) {
    Command.parquet(folder.resolve(into).resolve("part.parquet"), query);
  }
}
