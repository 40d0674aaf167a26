package dev.lockstep.serving.internal.protocol;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.serving.internal.batching.AnswerTable;
import dev.lockstep.serving.internal.batching.Query;
import dev.lockstep.serving.internal.batching.Refusal;
import dev.lockstep.serving.internal.batching.ServedModel;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.MimeTypes;

/**
 * MLflow's scoring protocol: rows as CSV or in one of four forms of JSON, and answers as records.
 */
public record MlflowProtocol(int mostRows) implements Protocol {
  private static final List<String> FORMS =
      List.of("dataframe_records", "dataframe_split", "instances", "inputs");

  @Override
  public Decoded decode(Body request, ServedModel model) {
    RequestTable table = new RequestTable(model, mostRows);
    AnswerOptions options = new AnswerOptions();
    String type = StringUtils.substringBefore(request.type(), ';').strip();
    Chunk rows;
    if (type.equalsIgnoreCase(Body.JSON)) {
      JsonCodec body = new JsonCodec(request.bytes());
      body.read(json -> readRequest(body, json, table, options));
      rows = table.build();
    } else if (type.equalsIgnoreCase("text/csv")) {
      rows = CsvCells.read(request.bytes(), charsetOf(request), table);
    } else {
      throw new Refusal(
          HttpStatus.UNSUPPORTED_MEDIA_TYPE_415,
          "the Content-Type must be application/json or text/csv, not " + Spelling.quote(type));
    }
    Query query = new Query(model, rows, model.tableFor(options.request()));
    return new Decoded(query, () -> encode(query));
  }

  @Override
  public Body error(int status, String message) {
    String code =
        switch (status) {
          case HttpStatus.UNAUTHORIZED_401 -> "UNAUTHENTICATED";
          case HttpStatus.FORBIDDEN_403 -> "PERMISSION_DENIED";
          case HttpStatus.NOT_FOUND_404 -> "ENDPOINT_NOT_FOUND";
          case HttpStatus.TOO_MANY_REQUESTS_429 -> "REQUEST_LIMIT_EXCEEDED";
          case HttpStatus.SERVICE_UNAVAILABLE_503 -> "TEMPORARILY_UNAVAILABLE";
          default -> HttpStatus.isServerError(status) ? "INTERNAL_ERROR" : "BAD_REQUEST";
        };
    return Body.json(Json.object().put("error_code", code).put("message", message));
  }

  private static Charset charsetOf(Body request) {
    String name = MimeTypes.getCharsetFromContentType(request.type());
    try {
      return name == null ? StandardCharsets.UTF_8 : Charset.forName(name);
    } catch (IllegalArgumentException e) {
      throw new Refusal(
          HttpStatus.UNSUPPORTED_MEDIA_TYPE_415,
          "the charset " + Spelling.quote(String.valueOf(name)) + " is unknown");
    }
  }

  private static void readRequest(
      JsonCodec body, JsonParser json, RequestTable table, AnswerOptions options)
      throws IOException {
    int forms = 0;
    if (json.currentToken() == JsonToken.START_OBJECT) {
      for (String key; (key = JsonCodec.nextKey(json)) != null; ) {
        if (key.equals("params")) {
          readParams(json, options);
        } else if (FORMS.contains(key) && forms++ == 0) {
          readForm(key, body, new JsonCells(table, json));
        } else {
          json.skipChildren();
        }
      }
    }
    if (forms != 1) {
      throw Refusal.badRequest(
          "the body must be an object with exactly one of the keys " + Spelling.list(FORMS));
    }
  }

  private static void readParams(JsonParser json, AnswerOptions options) throws IOException {
    JsonCodec.readParameters(
        json,
        name -> {
          if (!options.read(name, json)) {
            throw Refusal.badRequest(
                "params has the unknown key "
                    + Spelling.quote(name)
                    + ". "
                    + Spelling.hint(name, AnswerOptions.NAMES));
          }
        });
  }

  private static void readForm(String form, JsonCodec body, JsonCells cells) throws IOException {
    if (form.equals("dataframe_records")) {
      cells.readRows(true);
    } else if (form.equals("dataframe_split")) {
      readSplit(body, cells.json(), cells.table());
    } else if (cells.json().currentToken() == JsonToken.START_OBJECT) {
      cells.readColumns();
    } else {
      cells.readRows(false);
    }
  }

  private static void readSplit(JsonCodec body, JsonParser json, RequestTable table)
      throws IOException {
    JsonCodec.expect(json, JsonToken.START_OBJECT, "an object with columns and data");
    int[] named = null;
    JsonCodec data = null;
    for (String key; (key = JsonCodec.nextKey(json)) != null; ) {
      switch (key) {
        case "columns" -> named = readNames(json, table);
        case "data" -> data = body.defer(json);
        default -> json.skipChildren();
      }
    }
    if (data == null) {
      throw Refusal.badRequest("dataframe_split has no data");
    }
    int[] columns = named == null ? IntStream.range(0, table.width).toArray() : named;
    data.read(
        rows -> {
          for (int row = 0; rows.nextToken() != JsonToken.END_ARRAY; row++) {
            new JsonCells(table, rows).readValues(columns, row);
          }
        });
  }

  private static int[] readNames(JsonParser json, RequestTable table) throws IOException {
    JsonCodec.expect(json, JsonToken.START_ARRAY, "an array of names");
    IntStream.Builder columns = IntStream.builder();
    while (json.nextToken() != JsonToken.END_ARRAY) {
      // pandas numbers the columns that have no names.
      columns.add(
          table.declare(json.currentToken().isNumeric() ? json.getText() : JsonCodec.text(json)));
    }
    table.requireAllDeclared();
    return columns.build().toArray();
  }

  private static Body encode(Query query) {
    List<AnswerTable.Field> fields = query.answers().fields();
    List<Values> columns = query.answers().columns();
    ByteArrayOutputStream out = new ByteArrayOutputStream(128);
    JsonCodec.write(
        out,
        json -> {
          json.writeStartObject();
          json.writeArrayFieldStart("predictions");
          for (int row = 0; row < query.rows().rows(); row++) {
            json.writeStartObject();
            for (int field = 0; field < fields.size(); field++) {
              json.writeFieldName(fields.get(field).name());
              JsonCodec.writeCell(json, columns.get(field), row);
            }
            json.writeEndObject();
          }
          json.writeEndArray();
          json.writeEndObject();
          json.writeRaw('\n');
        });
    return new Body(Body.JSON, ByteBuffer.wrap(out.toByteArray()), -1);
  }
}
