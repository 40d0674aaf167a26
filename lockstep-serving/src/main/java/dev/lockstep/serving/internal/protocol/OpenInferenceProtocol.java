package dev.lockstep.serving.internal.protocol;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Versions;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.serving.internal.batching.AnswerRequest;
import dev.lockstep.serving.internal.batching.AnswerTable;
import dev.lockstep.serving.internal.batching.Query;
import dev.lockstep.serving.internal.batching.ServedInput;
import dev.lockstep.serving.internal.batching.ServedModel;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The Open Inference Protocol, with its extension for binary tensors. Each column is an input, and
 * each of {@code predict}'s columns an output.
 *
 * @param name the model's, in paths
 */
public record OpenInferenceProtocol(String name, int mostRows) implements Protocol {
  @Override
  public Decoded decode(Body body, ServedModel model) {
    RequestTable table = new RequestTable(model, mostRows);
    InferenceRequest request = new InferenceRequest(body, table);
    Query query = new Query(model, table.build(), request.tableFor(model));
    List<InferenceRequest.Output> outputs = request.outputsOf(query.answers());
    return new Decoded(query, () -> encode(query, request.id, outputs));
  }

  @Override
  public Body error(int status, String message) {
    return Body.json(Json.object().put("error", message));
  }

  public Body serverMetadata() {
    ObjectNode json =
        Json.object().put("name", "lockstep").put("version", Versions.all().get("lockstep"));
    json.putArray("extensions").add("binary_tensor_data");
    return Body.json(json);
  }

  public Body modelMetadata(ServedModel model) {
    ObjectNode json = Json.object().put("name", name).put("platform", "lockstep");
    json.putArray("versions").add(model.version);
    ArrayNode inputs = json.putArray("inputs");
    for (ServedInput column : model.columns()) {
      if (column.kind() == ServedInput.Kind.TENSOR) {
        column.shape().forEach(describe(inputs, column.name(), Datatype.FP32)::add);
      } else {
        describe(
            inputs,
            column.name(),
            column.kind() == ServedInput.Kind.NUMBER ? Datatype.FP64 : Datatype.BYTES);
      }
    }
    ArrayNode outputs = json.putArray("outputs");
    for (AnswerTable.Field field : model.tableFor(AnswerRequest.USUAL).fields()) {
      ArrayNode shape = describe(outputs, field.name(), Datatype.of(field.type()));
      if (field.longest() > 0) {
        shape.add(-1);
      }
    }
    return Body.json(json);
  }

  /** What a health check says, such as that the server is {@code live}. */
  public Body health(String state) {
    return Body.json(Json.object().put(state, true));
  }

  public Body modelReady() {
    return Body.json(Json.object().put("name", name).put("ready", true));
  }

  /** Returns its shape, which so far has only the rows. */
  private static ArrayNode describe(ArrayNode tensors, String name, Datatype type) {
    return tensors
        .addObject()
        .put("name", name)
        .put("datatype", type.name())
        .putArray("shape")
        .add(-1);
  }

  private Body encode(Query query, @Nullable String id, List<InferenceRequest.Output> outputs) {
    List<Values> columns = query.answers().columns();
    List<byte[]> binary = new ArrayList<>();
    ByteArrayOutputStream out = new ByteArrayOutputStream(256);
    JsonCodec.write(
        out,
        json -> {
          json.writeStartObject();
          json.writeStringField("model_name", name);
          json.writeStringField("model_version", query.model().version);
          if (id != null) {
            json.writeStringField("id", id);
          }
          json.writeArrayFieldStart("outputs");
          for (InferenceRequest.Output output : outputs) {
            AnswerTable.Field field = query.answers().fields().get(output.field());
            writeOutput(json, field, columns.get(output.field()), output.binary() ? binary : null);
          }
          json.writeEndArray();
          json.writeEndObject();
        });
    int jsonBytes = binary.isEmpty() ? -1 : out.size();
    binary.forEach(out::writeBytes);
    String type = binary.isEmpty() ? Body.JSON : "application/octet-stream";
    return new Body(type, ByteBuffer.wrap(out.toByteArray()), jsonBytes);
  }

  /** Its values are added to {@code binary}, or with none are written in place. */
  private static void writeOutput(
      JsonGenerator json, AnswerTable.Field field, Values rows, @Nullable List<byte[]> binary)
      throws IOException {
    json.writeStartObject();
    json.writeStringField("name", field.name());
    json.writeStringField("datatype", Datatype.of(field.type()).name());
    json.writeFieldName("shape");
    json.writeArray(new int[] {rows.size(), field.longest()}, 0, field.longest() > 0 ? 2 : 1);
    Values column = field.longest() > 0 ? padded(rows, field) : rows;
    if (binary != null) {
      byte[] bytes = Datatype.bytesOf(column);
      binary.add(bytes);
      json.writeObjectFieldStart("parameters");
      json.writeNumberField("binary_data_size", bytes.length);
      json.writeEndObject();
    } else {
      json.writeArrayFieldStart("data");
      for (int row = 0; row < column.size(); row++) {
        JsonCodec.writeCell(json, column, row);
      }
      json.writeEndArray();
    }
    json.writeEndObject();
  }

  /** Lists end to end. One that is short is filled with empty strings, or zeros. */
  private static Values padded(Values lists, AnswerTable.Field field) {
    ValuesBuilder all = new ValuesBuilder(lists.size() * field.longest());
    for (int row = 0; row < lists.size(); row++) {
      List<?> list = (List<?>) requireNonNull(lists.cell(row));
      list.forEach(all::add);
      Collections.nCopies(field.longest() - list.size(), field.type() == String.class ? "" : 0.0)
          .forEach(all::add);
    }
    return all.build();
  }
}
