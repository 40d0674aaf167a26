package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a job holds out, and what it is told about it. */
class SplitCommandTest {
  @TempDir Path folder;

  /** 200 rows in no order of time, over 20 days and 10 shops; {@code x} is the day's number. */
  private Path table() {
    IntFunction<String> row =
        i ->
            "2024-03-%02d,s%d,%d,one,%d"
                .formatted(1 + i * 7 % 20, i / 20, 1 + i * 7 % 20, i % 3 % 2);
    return Command.write(
        folder.resolve("t.csv"),
        IntStream.range(0, 200)
            .mapToObj(row)
            .collect(Collectors.joining("\n", "day,shop,x,same,y\n", "\n")));
  }

  private Command train(Path table, String data, String... more) {
    Path job =
        Command.write(
            folder.resolve("job.yaml"),
            "data: {train: '%s', label: y, %s}\nmodel: {type: mlp, hidden: [4]}\ntrain: {epochs: 1}\n"
                .formatted(table, data));
    Stream<Object> usual =
        Stream.of("train", job, "--out", folder.resolve("run"), "--overwrite", "--replicas", 1);
    return Command.run(Stream.concat(usual, Stream.of(more)).toArray());
  }

  private JsonNode column(String name) throws IOException {
    return Json.parse(Files.readString(folder.resolve("run/model.json")))
        .path("columns")
        .valueStream()
        .filter(column -> column.path("name").asText().equals(name))
        .findFirst()
        .orElseThrow();
  }

  @Test
  void theLatestDaysValidateAndAreNotFittedInTextOrParquet() throws IOException {
    Path parquet = Command.parquet(folder.resolve("t.parquet"), "FROM '" + table() + "'");
    List<byte[]> weights = new ArrayList<>();
    for (Path table : List.of(table(), parquet)) {
      assertThat(train(table, "split: {time: day}, columns: {day: ignore}").succeeded().err())
          .contains("\"day\" from 2024-03-19 on", "180 training rows, 20 validation rows");
      weights.add(Files.readAllBytes(folder.resolve("run/model.safetensors")));
    }
    assertThat(weights.get(0)).isEqualTo(weights.get(1));
    assertThat(column("x").path("mean").asDouble()).isEqualTo(9.5);
  }

  @Test
  void aHeldOutGroupIsUnknownToTheModel() throws IOException {
    assertThat(train(table(), "split: {group: shop}, validation: 0.3").succeeded().err())
        .contains("140 training rows, 60 validation rows")
        .doesNotContain("has dates");
    assertThat(column("shop").path("values")).hasSize(7);
  }

  /** 100 rows in order of time, of the class "yes" from one up to another. */
  private Path positiveIn(int from, int to) {
    return Command.write(
        folder.resolve("yes-%d-%d.csv".formatted(from, to)),
        IntStream.range(0, 100)
            .mapToObj(i -> "%d,s%d,%s".formatted(i, i / 10, i >= from && i < to ? "yes" : "no"))
            .collect(Collectors.joining("\n", "t,shop,y\n", "\n")));
  }

  @Test
  void oneClassToTrainOnIsRefusedAndOneToValidateOnIsWarnedOf() {
    train(positiveIn(95, 100), "split: {time: t}")
        .refused("data.split leaves only the class \"no\" of \"y\" to train on");
    assertThat(train(positiveIn(0, 50), "split: {time: t}").succeeded().err())
        .contains("warning: the rows that data.split holds out are all of the class \"no\"");
    assertThat(train(positiveIn(50, 95), "split: {time: t}").succeeded().err())
        .doesNotContain("all of the class");
  }

  @Test
  void soItIsWithFolds() {
    train(positiveIn(0, 10), "split: {group: shop}", "--set=train.folds=2")
        .refused("train.folds leaves only the class \"no\"", "in fold");
    assertThat(train(positiveIn(0, 2), "", "--set=train.folds=3").succeeded().err())
        .containsPattern("warning: the rows of fold \\d are all of one class")
        .contains("in 2 folds)");
  }

  @Test
  void datesThatAreHeldOutAtRandomAreRemarkedOn() {
    assertThat(train(table(), "validation: 0.1").succeeded().err())
        .contains("set data.split to {time: \"day\"}");
    assertThat(train(table(), "validation: t.csv").succeeded().err()).doesNotContain("data.split");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          split: {time: dya}                       | dya
          split: {time: shop}                      | t.csv:2, column "shop": "s0" is neither a date nor
          split: {group: same}                     | has 1 group, so a side of the split would be empty
          split: {group: y}                        | data.split.group cannot be the label
          split: {time: day, group: shop}          | must name one column
          split: day                               | must be {time: COLUMN} or {group: COLUMN}
          split: {time: day}, validation: t.csv    | data.validation is a table of its own
          split: {time: day}, validation: 0.001    | too few rows to hold any out
          split: {group: shop}, validation: 0.999  | too few rows to leave any for training
          """)
  void aSplitThatCannotBeMadeIsRefused(String data, String cause) {
    train(table(), data).refused(cause);
  }

  @Test
  void timesThatDoNotOrderTheRowsAreRefused() {
    Map.of(
            List.of("5", "5"), "the same time in every row",
            List.of("5", "2024-01-02"), "mixes dates and numbers",
            List.of("01/02/2024", "02/01/2024"), "could have the day or the month first",
            List.of("13/02/2024", "02/13/2024"), "and the month first in")
        .forEach(
            (times, cause) -> {
              String rows = "%s,1,0\n%s,2,1\n".formatted(times.toArray()).repeat(10);
              Path table = Command.write(folder.resolve("times.csv"), "t,x,y\n" + rows);
              train(table, "split: {time: t}").refused(cause);
            });
  }
}
