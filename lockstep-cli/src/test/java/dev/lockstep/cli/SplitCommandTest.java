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

  private Command train(Path table, String data) {
    Path job =
        Command.write(
            folder.resolve("job.yaml"),
            "data: {train: '%s', label: y, %s}\nmodel: {type: mlp, hidden: [4]}\ntrain: {epochs: 1}\n"
                .formatted(table, data));
    return Command.run(
        "train", job, "--out", folder.resolve("run"), "--overwrite", "--replicas", 1);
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
