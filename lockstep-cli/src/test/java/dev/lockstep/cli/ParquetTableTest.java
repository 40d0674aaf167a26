package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.TimeZone;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What Parquet's own types mean to a model. */
class ParquetTableTest {
  private static final String ROWS = " FROM (SELECT range i FROM range(120))";

  @TempDir Path folder;

  private Path train(Path table, String more) {
    Path run = folder.resolve(table.getFileName() + "-run");
    Path job =
        Command.write(
            folder.resolve("job.yaml"),
            "data: {train: "
                + table.getFileName()
                + ", label: y"
                + more
                + "}\nmodel: {hidden: [4]}\ntrain: {epochs: 1}\n");
    Command.run("train", job, "--out", run, "--overwrite").succeeded();
    return run;
  }

  private String predict(Path run, Path table) throws IOException {
    Path out = folder.resolve("predictions.csv");
    Command.run("predict", run, table, "--out", out).succeeded();
    return Files.readString(out);
  }

  private static List<String> inputs(Path run) throws IOException {
    return Json.parse(Files.readString(run.resolve("model.json")))
        .get("columns")
        .findValuesAsText("name");
  }

  private static <T> T in(String zone, Callable<T> work) throws Exception {
    TimeZone before = TimeZone.getDefault();
    TimeZone.setDefault(TimeZone.getTimeZone(zone));
    try {
      return work.call();
    } finally {
      TimeZone.setDefault(before);
    }
  }

  @Test
  void structsAndByteStringsGiveTheModelOfTheirJsonTwin() throws IOException {
    String query =
        "SELECT if(i % 9 = 0, NULL, {'age': i % 50, 'home': {'town': ('t' || i % 3)::TEXT}}) buyer,"
            + " if(i % 50 > 20, 'paid', 'free')::TEXT y"
            + ROWS;
    Path parquet = Command.parquet(folder.resolve("t.parquet"), query.replace("TEXT", "BLOB"));
    Path json = folder.resolve("t.jsonl");
    Command.sql("COPY (" + query + ") TO '" + json + "'");

    Path run = train(parquet, "");

    assertThat(inputs(run)).containsExactly("buyer.age", "buyer.home.town");
    assertThat(predict(run, parquet))
        .containsPattern("paid|free")
        .isEqualTo(predict(run, json))
        .isEqualTo(predict(train(json, ""), parquet));
  }

  @Test
  void neitherPandasIndexNorAnIgnoredStructIsNeededToPredict() throws IOException {
    Path table =
        Command.parquet(
            folder.resolve("t.parquet"),
            "SELECT i % 7 x, {'a': i % 3} s, i % 2 y, 2 * i __index_level_0__" + ROWS);

    Path run = train(table, ", columns: {s: ignore}");

    assertThat(inputs(run)).containsExactly("x");
    assertThat(predict(run, Command.parquet(folder.resolve("new.parquet"), "SELECT 1 x")))
        .hasLineCount(2);
  }

  @Test
  void anInstantIsTheSameCategoryInEveryZone() throws Exception {
    Path table =
        Command.parquet(
            folder.resolve("t.parquet"),
            "SELECT to_timestamp(86400 * (i % 3)) batch, i % 2 y" + ROWS);

    Path run = in("America/Lima", () -> train(table, ", columns: {batch: category}"));

    assertThat(in("Asia/Tokyo", () -> predict(run, table)))
        .isEqualTo(in("America/Lima", () -> predict(run, table)));
  }

  @Test
  void instantsGiveTheSamePredictionsInEveryZone() throws Exception {
    Path table =
        Command.parquet(
            folder.resolve("t.parquet"),
            "SELECT to_timestamp(1700000000 + 3600 * i) seen, i % 24 < 8 y" + ROWS);

    Path run = in("UTC", () -> train(table, ""));

    String atHome = in("UTC", () -> predict(run, table));
    assertThat(atHome.lines().distinct()).hasSizeGreaterThan(20);
    assertThat(in("Asia/Tokyo", () -> predict(run, table))).isEqualTo(atHome);
  }
}
