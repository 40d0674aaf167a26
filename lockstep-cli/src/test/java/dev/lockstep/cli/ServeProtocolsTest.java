package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ServeProtocolsTest {
  private static final String CSV =
      Orders.HEADER
          + "\n1.234,5;90071992547409931;Troms\u00f8;2024-02-03;a|b;[1, 2]"
          + "\n1.500;90071992547409932;Bergen;2024-11-30 10:00;c;[0, 1]"
          + "\nNA;;Oslo;;;[1, 1]"
          + "\n-999;7;NA;2031-01-01;a|new;[0, 0]\n";

  private static final List<String> NAMES = List.of(Orders.HEADER.split(";", -1));

  /** The same rows. */
  private static final List<List<String>> CELLS =
      List.of(
          List.of(
              "\"1234.5\"",
              "90071992547409931",
              "\"Troms\u00f8\"",
              "\"2024-02-03\"",
              "[\"a\", \"b\"]",
              "[1, 2]"),
          List.of(
              "1500",
              "\"90071992547409932\"",
              "\"Bergen\"",
              "\"2024-11-30T10:00:00\"",
              "\"c\"",
              "[0.0, 1e0]"),
          List.of("NaN", "NaN", "\" Oslo \"", "null", "[]", "\"[1, 1]\""),
          List.of("-999", "7.0", "\"NA\"", "\"2031-01-01\"", "\"a|new\"", "[[0], [0]]"));

  private static LocalServer served;
  private static JsonNode expected;

  @BeforeAll
  static void start() {
    served = new LocalServer(Orders.RUN);
    expected = Orders.predicted(Orders.RUN, CSV);
  }

  @AfterAll
  static void stop() {
    served.close();
  }

  private static String eachColumn(IntFunction<String> text) {
    return IntStream.range(0, NAMES.size()).mapToObj(text).collect(Collectors.joining(", "));
  }

  private static String key(int column) {
    return '"' + NAMES.get(column) + '"';
  }

  private static List<String> values(int column) {
    return CELLS.stream().map(row -> row.get(column)).toList();
  }

  private static List<String> records() {
    return CELLS.stream()
        .map(
            row -> "{\"other\": {\"x\": [1]}, " + eachColumn(i -> key(i) + ": " + row.get(i)) + "}")
        .toList();
  }

  @Test
  void everyFormOfJsonGivesPredictsAnswers() {
    String names = "[" + eachColumn(ServeProtocolsTest::key) + "]";
    String nested =
        records().toString().replaceAll("\"home.city\": (\"[^\"]*\")", "\"home\": {\"city\": $1}");
    for (String form :
        List.of(
            "\"dataframe_records\": " + records(),
            "\"dataframe_records\": " + nested.replace("{\"city\": \"NA\"}", "null"),
            "\"dataframe_split\": {\"columns\": "
                + names
                + ", \"index\": [0, 1, 2, 3], \"data\": "
                + CELLS
                + "}",
            "\"dataframe_split\": {\"data\": " + CELLS + ", \"columns\": " + names + "}",
            "\"instances\": " + records(),
            "\"instances\": " + CELLS,
            "\"inputs\": {" + eachColumn(i -> key(5 - i) + ": " + values(5 - i)) + "}")) {
      Orders.assertSameAnswers(
          LocalServer.predictions(served.invoke("\ufeff{" + form + "}")), expected);
    }
  }

  @Test
  void csvIsReadAsItsFileWouldBe() {
    String quoted = CSV.replaceAll("([^;\n]+)", "\"$1\"").replace(';', ',').replace("\n", "\r\n");
    for (String text :
        List.of(CSV, "\ufeff" + quoted + "\r\n", "\nsep=;\n" + CSV.replace("\n", ";\n"))) {
      Orders.assertSameAnswers(
          LocalServer.predictions(served.post("/invocations", "text/csv", text)), expected);
    }
    HttpRequest.Builder latin =
        served
            .request("/invocations", "Content-Type", "text/csv; charset=iso-8859-1")
            .POST(HttpRequest.BodyPublishers.ofString(CSV, StandardCharsets.ISO_8859_1));
    Orders.assertSameAnswers(LocalServer.predictions(served.send(latin)), expected);
    assertThat(served.send(latin.setHeader("Content-Type", "text/csv")).body())
        .contains("body:2", "not valid UTF-8");
  }

  @Test
  void aLargeRequestWithParamsGivesTheColumnsOfPredictsFlags() {
    String rows = String.join(",", Collections.nCopies(100, String.join(",", records())));
    String params = "\"params\": {\"all_probabilities\": true, \"reasons\": 2}";
    String file = CSV + CSV.substring(Orders.HEADER.length() + 1).repeat(99);
    Orders.assertSameAnswers(
        LocalServer.predictions(served.invoke("{\"instances\": [" + rows + "], " + params + "}")),
        Orders.predicted(Orders.RUN, file, "--all-probabilities", "--reasons=2"));
    assertThat(LocalServer.predictions(served.invoke(Orders.records()))).isEmpty();
  }

  private static String tensors() {
    String inputs =
        eachColumn(
            i ->
                "{\"data\": %s, \"name\": %s, \"datatype\": \"BYTES\", \"shape\": %s}"
                    .formatted(
                        i == 5
                            ? "[[1, 2], [0, 1], [1, 1], [0, 0]]"
                            : i == 4 ? "[\"a|b\", \"c\", \"\", \"a|new\"]" : values(i),
                        key(i),
                        i == 5 ? "[4, 2]" : i % 2 == 0 ? "[4, 1]" : "[4]"));
    return "{\"id\": \"first\", \"inputs\": [" + inputs + "]}";
  }

  @Test
  void theOpenInferenceProtocolGivesTheSameAnswersAsTensors() {
    JsonNode response =
        Json.parse(served.post(LocalServer.INFER, "application/json", tensors()).body());
    ArrayNode rows = Json.MAPPER.createArrayNode();
    for (int row = 0; row < CELLS.size(); row++) {
      ObjectNode answer = rows.addObject();
      for (JsonNode output : response.get("outputs")) {
        answer.set(output.get("name").asText(), output.get("data").get(row));
      }
    }
    Orders.assertSameAnswers(rows, expected);
    assertThat(response.get("id").asText()).isEqualTo("first");
    JsonNode metadata =
        Json.parse(
            served
                .get("/v2/models/orders/versions/" + response.get("model_version").asText())
                .body());
    assertThat(metadata.get("inputs").findValuesAsText("name")).isEqualTo(NAMES);
    assertThat(metadata.get("outputs").findValuesAsText("datatype"))
        .isEqualTo(response.findValuesAsText("datatype"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      quoteCharacter = '`',
      textBlock =
          """
          "amount": 2.5     ~ "amount": 2.5.1      ~ /dataframe_records/1/amount is not valid JSON
          "amount": 2.5     ~ "amuont": 2.5        ~ row 1, column "amount": the row has no such key
          "amount": 2.5     ~ "amount": "lots"     ~ row 1, column "amount": "lots" is not a number
          "amount": 2.5     ~ "amount": 1e39       ~ row 1, column "amount": "1000
          "amount": 2.5     ~ "amount": [2.5]      ~ row 1, column "amount": it needs a number, not an array
          "amount": 2.5     ~ "amount": 1, "id": 1 ~ row 1, column "id": it is given twice
          "Oslo"            ~ {"name": "Oslo"}     ~ column "home.city": it needs a single value, not an object
          "2024-02-03"      ~ "soon"               ~ row 1, column "day": "soon" is not a date
          [1, 0]            ~ [1, 0, 2]            ~ row 1, column "point": it has 3 values
          [1, 0]            ~ [3e38, 3e38]         ~ row 1: the model's answer is not finite
          [1, 0]}           ~ [1, 0]}, 7           ~ /dataframe_records/2 must be an object
          [1, 0]}           ~ [1, 0]}], "inputs": [ ~ exactly one of the keys
          [1, 0]}           ~ [1, 0]}], "params": {"reason": 1}, "x": [ ~ Did you mean "reasons"?
          [1, 0]}           ~ [1, 0]}], "params": {"reasons": -1}, "x": [ ~ /params/reasons must be a whole number
          """)
  void aBadRecordIsRefusedByName(String good, String bad, String message) {
    HttpResponse<String> response =
        served.invoke(Orders.records(Orders.RECORD, Orders.RECORD.replace(good, bad)));
    assertThat(response.statusCode()).isEqualTo(400);
    assertThat(Json.parse(response.body()).get("error_code").asText()).isEqualTo("BAD_REQUEST");
    assertThat(Json.parse(response.body()).get("message").asText()).contains(message);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      quoteCharacter = '`',
      textBlock =
          """
          "name": "day"   ~ "name": "date"      ~ the request has no column "day". The model does not read "date"
          [4, 2]          ~ [4, 3]              ~ input "point": it has 8 values, which do not fit the shape [4, 3]
          [4, 2]          ~ [2, 4]              ~ column "point": it has 2 rows, but column "amount" has 4
          [4, 2]          ~ [4, -2]             ~ /inputs/5/shape/1 must be a whole number
          [4, 1]          ~ [2, 2]              ~ input "amount": its shape must be [rows] or [rows, 1]
          BYTES           ~ INT32               ~ input "amount": its value 0, "1234.5", is no INT32
          BYTES           ~ TEXT                ~ input "amount": its datatype "TEXT" is not one of
          "id": "first"   ~ "outputs": [{"name": "predictions_grade"}] ~ Did you mean "prediction_grade"?
          "shape": [4, 2] ~ "parameters": {"binary_data_size": 9} ~ input "point": its binary_data_size is 9
          """)
  void aBadTensorIsRefusedByName(String good, String bad, String message) {
    HttpResponse<String> response =
        served.post(LocalServer.INFER, "application/json", tensors().replace(good, bad));
    assertThat(response.statusCode()).isEqualTo(400);
    assertThat(Json.parse(response.body()).get("error").asText()).contains(message);
  }

  @Test
  void badCsvIsRefusedByLine() {
    Map.of(
            CSV.replace(";c;", ";"),
            "body:3",
            CSV.replace("NA;;", "many;;"),
            "body:4, column \"amount\"",
            CSV.replace("1.234,5", "1.25"),
            "could have a decimal mark or a thousands separator",
            CSV.replace(";tags", ";tag"),
            "no column \"tags\"",
            CSV.replace("Bergen", "\"Bergen"),
            "never closed",
            Orders.HEADER,
            "--data-binary",
            "",
            "body is empty")
        .forEach(
            (text, message) ->
                assertThat(
                        Json.parse(served.post("/invocations", "text/csv", text).body())
                            .path("message")
                            .asText())
                    .contains(message));
  }

  @Test
  void deepNestingIsRefusedAlsoInsideText() {
    String deep = "[".repeat(100_000) + "]".repeat(100_000);
    assertThat(served.invoke(Orders.records(Orders.RECORD.replace("[1, 0]", deep))).body())
        .contains("nesting depth", "32");
    assertThat(
            served.invoke(Orders.records(Orders.RECORD.replace("[1, 0]", '"' + deep + '"'))).body())
        .contains("point", "is not a number");
  }

  @Test
  void noCutOrChangedByteCausesAnInternalError() {
    Random random = new Random(0);
    String marks = "{}[]\",:0-e\\n";
    for (int i = 0; i < 300; i++) {
      StringBuilder body =
          new StringBuilder(
              i % 2 == 0 ? tensors() : "{\"dataframe_split\": {\"data\": " + CELLS + "}}");
      body.setCharAt(random.nextInt(body.length()), marks.charAt(random.nextInt(marks.length())));
      body.setLength(i % 5 == 0 ? random.nextInt(body.length()) : body.length());
      HttpResponse<String> response =
          served.post(
              i % 2 == 0 ? LocalServer.INFER : "/invocations", "application/json", body.toString());
      assertThat(response.statusCode()).as(body + response.body()).isIn(200, 400);
    }
  }

  @Test
  void whatIsNoCallOfAProtocolIsToldWhatWouldBe() {
    assertThat(served.get("/invocations").headers().firstValue("Allow")).contains("POST");
    assertThat(served.post("/invocations", "text/plain", "").statusCode()).isEqualTo(415);
    assertThat(served.invoke("{}", "Content-Encoding", "gzip").statusCode()).isEqualTo(415);
    assertThat(served.post("/predict", "text/csv", CSV).body())
        .contains("ENDPOINT_NOT_FOUND", "/invocations");
    assertThat(
            served
                .post("/v2/models/orders/versions/1/infer", "application/json", tensors())
                .statusCode())
        .isEqualTo(404);
    assertThat(served.get("/v2/models/other/ready").body())
        .startsWith("{\"error\":")
        .contains("orders");
    assertThat(served.get("/ping", "Long", "x".repeat(10_000)).body())
        .contains("error_code", "Too Large");
  }

  @Test
  void metricsCountRequestsAndWhatTrainingNeverSaw() {
    List<String> series =
        List.of(
            "requests_total{code=\"200\",endpoint=\"invocations\"}",
            "request_duration_seconds_count{endpoint=\"invocations\"}",
            "rows_total",
            "unseen_categories_total{column=\"home.city\"}",
            "out_of_range_values_total{column=\"amount\"}");
    served.invoke(Orders.records(Orders.RECORD));
    List<Double> before = series.stream().map(served::metric).toList();
    String strange = Orders.RECORD.replace("Oslo", "Bergen");
    served.invoke(Orders.records(Orders.RECORD, strange, strange.replace("2.5", "1e9")));
    assertThat(
            IntStream.range(0, series.size())
                .mapToObj(i -> served.metric(series.get(i)) - before.get(i)))
        .containsExactly(1.0, 1.0, 3.0, 2.0, 1.0);
  }
}
