package dev.lockstep.serving.internal.protocol;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.lockstep.internal.Spelling;
import dev.lockstep.serving.internal.batching.AnswerTable;
import dev.lockstep.serving.internal.batching.Refusal;
import dev.lockstep.serving.internal.batching.ServedModel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The body of a call of the Open Inference Protocol's {@code infer}. */
final class InferenceRequest {
  final AnswerOptions options = new AnswerOptions();
  @Nullable String id;
  private boolean allBinary;

  /** The outputs that were asked for, and for each whether in binary, or null if it did not say. */
  private final Map<String, @Nullable Boolean> outputs = new LinkedHashMap<>();

  /** One of the fields of an {@code AnswerTable}, by its place, and how it is to be sent. */
  record Output(int field, boolean binary) {}

  /** Adds the inputs to the table. */
  InferenceRequest(Body request, RequestTable table) {
    ByteBuffer all = request.bytes();
    int length = request.jsonBytes() < 0 ? all.limit() : request.jsonBytes();
    if (length > all.limit()) {
      throw Refusal.badRequest(
          "Inference-Header-Content-Length is "
              + length
              + ", but the body has only "
              + Spelling.count(all.limit(), "byte"));
    }
    ByteBuffer binary = all.slice(length, all.limit() - length);
    JsonCodec body = new JsonCodec(all.slice(0, length));
    body.read(
        json -> {
          JsonCodec.expect(json, JsonToken.START_OBJECT, "an object with inputs");
          for (String key; (key = JsonCodec.nextKey(json)) != null; ) {
            switch (json.currentToken() == JsonToken.VALUE_NULL ? "" : key) {
              case "id" -> id = JsonCodec.text(json);
              case "parameters" ->
                  JsonCodec.readParameters(json, name -> readParameter(name, json));
              case "inputs" ->
                  JsonCodec.readEach(
                      json, input -> new InputTensor(body, input).addTo(table, binary));
              case "outputs" -> JsonCodec.readEach(json, this::readOutput);
              default -> json.skipChildren();
            }
          }
        });
    table.requireAllDeclared();
    if (binary.hasRemaining()) {
      throw Refusal.badRequest(
          "the body ends with " + Spelling.count(binary.remaining(), "byte") + " of no input");
    }
  }

  /** To name a class's probability among the outputs is to ask for all probabilities. */
  AnswerTable tableFor(ServedModel model) {
    AnswerTable table = model.tableFor(options.request());
    if (outputs.isEmpty()
        || !model.hasClasses()
        || placesIn(table).keySet().containsAll(outputs.keySet())) {
      return table;
    }
    options.allProbabilities = true;
    return model.tableFor(options.request());
  }

  List<Output> outputsOf(AnswerTable table) {
    if (outputs.isEmpty()) {
      return IntStream.range(0, table.fields().size())
          .mapToObj(field -> new Output(field, allBinary))
          .toList();
    }
    Map<String, Integer> places = placesIn(table);
    List<Output> chosen = new ArrayList<>();
    outputs.forEach(
        (name, binary) -> {
          Integer field = places.get(name);
          if (field == null) {
            throw Refusal.badRequest(
                "there is no output "
                    + Spelling.quote(name)
                    + ". "
                    + Spelling.hint(name, places.keySet()));
          }
          chosen.add(new Output(field, binary == null ? allBinary : binary));
        });
    return chosen;
  }

  private static Map<String, Integer> placesIn(AnswerTable table) {
    Map<String, Integer> places = new LinkedHashMap<>();
    for (int field = 0; field < table.fields().size(); field++) {
      places.put(table.fields().get(field).name(), field);
    }
    return places;
  }

  /** Clients add parameters of their own, such as a priority, which are passed over. */
  private void readParameter(String name, JsonParser json) throws IOException {
    if (!options.read(name, json) && name.equals("binary_data_output")) {
      allBinary = JsonCodec.flag(json);
    }
  }

  private void readOutput(JsonParser json) throws IOException {
    JsonCodec.expect(json, JsonToken.START_OBJECT, "an object");
    String name = "";
    @Nullable Boolean[] binary = {null};
    for (String key; (key = JsonCodec.nextKey(json)) != null; ) {
      switch (key) {
        case "name" -> name = JsonCodec.text(json);
        case "parameters" ->
            JsonCodec.readParameters(
                json,
                parameter -> {
                  if (parameter.equals("binary_data")) {
                    binary[0] = JsonCodec.flag(json);
                  }
                });
        default -> json.skipChildren();
      }
    }
    outputs.put(name, binary[0]);
  }
}
