package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.staging.Staging;
import dev.lockstep.jobs.internal.staging.Tables;
import dev.lockstep.jobs.internal.survey.Profile;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.training.Fitting;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.Inference;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What surveying and encoding make of a table, whatever its format, size and order. */
class ColumnarTest {
  @TempDir Path folder;

  private Path csv(String name, String header, int rows, IntFunction<String> row) {
    return Command.write(
        folder.resolve(name),
        IntStream.range(0, rows)
            .mapToObj(row)
            .collect(Collectors.joining("\n", header + "\n", "\n")));
  }

  private Command train(Path table, String run, String moreData) {
    Path job =
        Command.write(
            folder.resolve(run + ".yaml"),
            "data: {train: '%s', label: y%s}\nmodel: {hidden: [8]}\ntrain: {epochs: 1, steps_per_epoch: 5}\n"
                .formatted(table, moreData));
    return Command.run("train", job, "--out", folder.resolve(run), "--replicas", 1);
  }

  private Command predict(String run, Path table, String out) {
    return Command.run("predict", folder.resolve(run), table, "--out", folder.resolve(out));
  }

  @Test
  void idsThatEachComeTwiceAreKeptWhenAllFirstOnesComeFirst() {
    String others = IntStream.range(0, 38).mapToObj(i -> ",x" + i).collect(Collectors.joining());
    Path byDay =
        csv(
            "t.csv",
            "user_id,y" + others,
            200_000,
            row -> row % 100_000 + "," + row % 3 + ",1".repeat(38));

    assertThat(Command.run("init", byDay, "--label", "y").succeeded().out())
        .contains("user_id: {type: category");
  }

  @Test
  void aTableOfManyChunksGivesTheSameBytesFromCsvParquetAndSeveralFiles() throws IOException {
    String query =
        "SELECT (i * 7919 % 1000) / 8 a, 'w' || i % 23 b, i % 50 item_id, repeat('x', 60) || i % 2 pad,"
            + " CASE WHEN i % 101 > 0 THEN i % 3 END y FROM range(%s) t(i)";
    Path parquet = Command.parquet(folder.resolve("t.parquet"), query.replace("%s", "70000"));
    Command.sql("COPY (FROM '" + parquet + "') TO '" + folder.resolve("t.csv") + "'");
    Command.parquet(folder.resolve("parts/a.parquet"), query.replace("%s", "1234"));
    Command.parquet(folder.resolve("parts/b.parquet"), query.replace("%s", "1234, 70000"));

    for (String table : List.of("t.parquet", "t.csv", "parts")) {
      train(folder.resolve(table), "run-" + table, ", validation: 0.1").succeeded();
      predict("run-" + table, folder.resolve(table), table + ".out").succeeded();
      assertThat(folder.resolve("run-" + table + "/model.safetensors"))
          .hasSameBinaryContentAs(folder.resolve("run-t.parquet/model.safetensors"));
      assertThat(Files.mismatch(folder.resolve(table + ".out"), folder.resolve("t.parquet.out")))
          .isEqualTo(-1);
    }
  }

  @Test
  void theEarliestOfSeveralFaultsIsReported() {
    train(csv("t.csv", "a,b,y", 50, row -> row + "," + row % 7 + "," + row % 2), "run", "")
        .succeeded();
    Path later =
        csv(
            "later.csv",
            "a,b",
            400_000,
            row -> row == 399_000 ? "1,2,3" : row == 11 ? "x,1" : row == 10 ? "1,z" : "1000,2000");

    predict("run", later, "out.csv").refused("later.csv:12, column \"b\"");
  }

  @ParameterizedTest
  @CsvSource({
    "reading, cut",
    "reading, extended",
    "between, replaced",
    "between, added",
    "encoding, replaced"
  })
  void aTableThatChangesWhileItIsStagedIsRefused(String when, String how) {
    IntFunction<String> row = i -> i + "," + i % 2;
    csv("table/a.csv", "x,y", 100, row);
    Runnable change =
        () -> {
          switch (how) {
            case "cut" -> csv("table/a.csv", "x,y", 50, row);
            case "extended" -> csv("table/a.csv", "x,y", 150, row);
            case "added" -> csv("table/b.csv", "x,y", 1, row);
            default -> csv("table/a.csv", "x,y", 100, i -> 99 - i + "," + i % 2);
          }
        };
    Job job =
        Job.read(
            new JobText(
                "the job",
                (ObjectNode) Json.parse("{\"data\": {\"train\": \"table\", \"label\": \"y\"}}")),
            folder);
    Staging staging =
        new Staging(
            new Tables(job.data(), folder),
            0,
            (what, share) -> {
              if (what.startsWith(when) && share < 1) {
                change.run();
              }
            });

    assertThatThrownBy(
            () -> {
              Profile profile =
                  staging.profile(job.data(), Notation.UNSETTLED, FittingRules.CURRENT, note -> {});
              if (when.equals("between")) {
                change.run();
              }
              staging.stage(
                  new Fitting(job, FittingRules.CURRENT).encoders(profile, note -> {}), note -> {});
            })
        .hasMessageContaining("changed while it was being read");
  }

  @Test
  void infinitiesAreMissingValuesAndAreCounted() {
    String query =
        "SELECT CASE i % 20 WHEN 3 THEN %a WHEN 4 THEN %b ELSE i::DOUBLE END x, i % 2 y FROM range(200) t(i)";
    Path holes =
        Command.parquet(
            folder.resolve("holes.parquet"), query.replace("%a", "NULL").replace("%b", "NULL"));
    Path typed =
        Command.parquet(
            folder.resolve("typed.parquet"),
            query.replace("%a", "'inf'::DOUBLE").replace("%b", "'-inf'::DOUBLE"));
    Path text =
        csv(
            "text.csv",
            "x,y",
            200,
            i -> (i % 20 == 3 ? "inf" : i % 20 == 4 ? "-Infinity" : "" + i) + "," + i % 2);
    train(holes, "holes", "").succeeded();
    predict("holes", holes, "holes.csv").succeeded();

    String counted = "column \"x\": 20 rows with an infinite value";
    for (Path table : List.of(typed, text)) {
      String run = "run-" + table.getFileName();
      assertThat(train(table, run, "").succeeded().err()).contains(counted);
      assertThat(predict(run, table, run + ".out").succeeded().err()).contains(counted);
      assertThat(folder.resolve(run + ".out")).hasSameTextualContentAs(folder.resolve("holes.csv"));
    }
  }

  @Test
  void aSpreadsheetsTotalsAndAHeaderInCapitalsGiveTheCleanFilesResult() {
    IntFunction<String> row =
        i -> i == 40 ? "Total,780,390" : "n" + i % 4 + "," + i + "," + i / 2.0;
    Path clean = csv("clean.csv", "name,x,y", 40, row);
    Path saved = csv("saved.csv", "NAME,X,Y", 41, row);
    train(clean, "clean", "").succeeded();
    predict("clean", clean, "clean.out").succeeded();

    assertThat(train(saved, "saved", "").succeeded().err())
        .contains("saved.csv:42: skipped 1 row of totals");
    predict("clean", saved, "a.out").succeeded();
    predict("saved", clean, "b.out").succeeded();
    assertThat(folder.resolve("a.out")).hasSameTextualContentAs(folder.resolve("clean.out"));
    assertThat(folder.resolve("b.out")).hasSameTextualContentAs(folder.resolve("clean.out"));

    Path company = csv("company.csv", "name,x", 41, i -> (i == 40 ? "Total," : "n1,") + i);
    assertThat(predict("clean", company, "c.out").succeeded().err())
        .contains("wrote 41 predictions");
  }

  @Test
  void infIsAValueLikeAnyOtherOfACategory() {
    train(
            csv("t.csv", "unit,y", 90, i -> List.of("INF", "CAV", "ART").get(i % 3) + "," + i % 2),
            "run",
            "")
        .succeeded();

    assertThat(folder.resolve("run/model.json")).content().contains("\"INF\"");
  }

  @Test
  void valuesPastMaxLengthAreCounted() {
    Path table = csv("t.csv", "tags,y", 100, i -> (i % 10 == 0 ? "a|b|c" : "a|b") + "," + i % 3);
    String counted = "column \"tags\": 10 rows with more values than max_length";

    assertThat(
            train(table, "run", ", columns: {tags: {type: multi_category, max_length: 2}}")
                .succeeded()
                .err())
        .contains(counted);
    assertThat(predict("run", table, "out.csv").succeeded().err()).contains(counted);
    assertThat(Command.run("evaluate", folder.resolve("run"), table).succeeded().err())
        .contains(counted);
  }

  @Test
  void aBatchOfAModelWithManyClassesHasFewRows() {
    train(csv("t.csv", "x,y", 20_000, i -> i % 7 + ",c" + i), "run", "").succeeded();

    int rows =
        SavedModel.read(
            folder.resolve("run"), model -> new Inference(model.spec(false), null).batchRows());
    assertThat(rows).isBetween(10, 100);
  }

  @Test
  void recBolesHeadersSayWhatAColumnIs() {
    Path table =
        csv(
            "t.inter",
            "user_id:token\titem:token\tclass:token_seq\tprice:float\ty",
            200,
            i -> i % 20 + "\t" + i % 30 + "\ta b" + i % 3 + "\t" + i % 9 + "\t" + i % 7);

    assertThat(Command.run("init", table, "--label", "y").succeeded().out())
        .contains(
            "\"user_id:token\": category",
            "\"item:token\": category",
            "\"class:token_seq\": {type: multi_category, separator: \" \"}",
            "\"price:float\": numeric");
  }
}
