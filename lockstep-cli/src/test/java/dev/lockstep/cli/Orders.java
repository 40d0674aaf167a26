package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A table with every kind of column, and small models of it that the server's tests share. */
final class Orders {
  static final String HEADER = "amount;id;home.city;day;tags;point";

  static final String RECORD =
      """
      {"amount": 2.5, "id": 90071992547409931, "home.city": "Oslo", "day": "2024-02-03", "tags": ["a"], "point": [1, 0]}""";

  private static final String JOB =
      """
      data:
        train: orders.csv
        label: [grade, price]
        missing: [NA, -999]
        columns:
          id: {type: category}
          point: {type: tensor, shape: [2], scale: 10}
      model: {type: mlp, hidden: [8]}
      train: {epochs: 1, batch_size: 64}
      """;

  private static final Path FOLDER =
      Path.of("target", "orders-" + ProcessHandle.current().pid()).toAbsolutePath();

  /** Predicts a class and a number from all the columns. */
  static final Path RUN = train("run");

  /** Predicts only the number, and without the amount. */
  static final Path OTHER_RUN =
      train("other", "data.label=price", "data.columns.amount=ignore", "data.columns.grade=ignore");

  private Orders() {}

  static String records(String... rows) {
    return "{\"dataframe_records\": [" + String.join(",", rows) + "]}";
  }

  /** What {@code predict} writes for a file with this text, as the server would give it. */
  static JsonNode predicted(Path run, String text, String... flags) {
    Path out = FOLDER.resolve("predicted.parquet");
    Stream<Object> words =
        Stream.of("predict", run, Command.write(FOLDER.resolve("given.txt"), text), "--out", out);
    Command.run(Stream.concat(words, Stream.of(flags)).toArray()).succeeded();
    List<List<Object>> names = Command.sql("DESCRIBE FROM '" + out + "'");
    ArrayNode rows = Json.MAPPER.createArrayNode();
    for (List<Object> cells : Command.sql("FROM '" + out + "'")) {
      ObjectNode row = rows.addObject();
      IntStream.range(0, cells.size())
          .forEach(i -> row.putPOJO((String) names.get(i).get(0), cells.get(i)));
    }
    return Json.parse(rows.toString());
  }

  /**
   * The same fields in the same order, with numbers that differ only as sizes of batch make them.
   */
  static void assertSameAnswers(JsonNode found, JsonNode expected) {
    assertThat(found.size()).isEqualTo(expected.size());
    for (int row = 0; row < expected.size(); row++) {
      JsonNode own = found.get(row);
      assertThat(keysOf(own)).isEqualTo(keysOf(expected.get(row)));
      expected
          .get(row)
          .forEachEntry(
              (name, value) -> {
                if (value.isDouble()) {
                  assertThat(own.get(name).doubleValue())
                      .as(name)
                      .isCloseTo(value.doubleValue(), within(1e-4));
                } else {
                  assertThat(own.get(name)).as(name).isEqualTo(value);
                }
              });
    }
  }

  private static List<String> keysOf(JsonNode object) {
    return object.propertyStream().map(Map.Entry::getKey).toList();
  }

  private static Path train(String name, String... settings) {
    TableRuns runs = new TableRuns(FOLDER, JOB);
    runs.table(
        "orders.csv",
        HEADER + ";grade;price",
        IntStream.range(0, 240),
        i ->
            "%s,5;9007199254740993%s;%s;2024-%02d-%02d;%s;[%s, %s];%s;%s"
                .formatted(
                    i * 37 % 2000,
                    i % 4,
                    i % 3 == 0 ? "Oslo" : "Troms\u00f8",
                    1 + i % 12,
                    1 + i % 28,
                    i % 2 == 0 ? "a|b" : "c",
                    i % 2,
                    i % 3,
                    "ABC".charAt(i % 3),
                    i % 17 + ",25"));
    Disk.deleteFolder(FOLDER.resolve(name));
    runs.train(name, settings).succeeded();
    return FOLDER.resolve(name);
  }
}
