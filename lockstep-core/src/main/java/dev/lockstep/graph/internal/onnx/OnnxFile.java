package dev.lockstep.graph.internal.onnx;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.protobuf.ProtobufMapper;
import com.fasterxml.jackson.dataformat.protobuf.schema.ProtobufSchemaLoader;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Versions;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.TreeMap;
import java.util.function.Supplier;

/** Encodes a graph as ONNX's {@code ModelProto}. The same graph gives the same bytes. */
public final class OnnxFile {
  /** The fields that are written here. */
  private static final String SCHEMA =
      """
      message Dimension { optional int64 size = 1; optional bytes name = 2; }
      message Shape { repeated Dimension dimensions = 1; }
      message TensorType { optional int32 elements = 1; optional Shape shape = 2; }
      message Type { optional TensorType tensor = 1; }
      message Port { optional bytes name = 1; optional Type type = 2; optional bytes doc = 3; }
      message Initializer {
        repeated int64 shape = 1;
        optional int32 type = 2;
        repeated bytes strings = 6;
        optional bytes name = 8;
        optional bytes raw = 9;
      }
      message Attribute {
        optional string name = 1;
        optional float f = 2;
        optional int64 i = 3;
        optional bytes s = 4;
        repeated int64 ints = 8;
        repeated bytes strings = 9;
        optional int32 type = 20;
      }
      message Call {
        repeated bytes inputs = 1;
        repeated bytes outputs = 2;
        optional string operator = 4;
        repeated Attribute attributes = 5;
        optional string domain = 7;
      }
      message Graph {
        repeated Call calls = 1;
        optional string name = 2;
        repeated Initializer initializers = 5;
        repeated Port inputs = 11;
        repeated Port outputs = 12;
      }
      message OperatorSet { optional string domain = 1; optional int64 version = 2; }
      message Model {
        optional int64 version = 1;
        optional string producer = 2;
        optional string producer_version = 3;
        optional Graph graph = 7;
        repeated OperatorSet operator_sets = 8;
      }
      """;

  /** The first with {@code StringSplit} and {@code Gelu}, and the version of the format for it. */
  private static final int OPERATOR_SET = 20;

  private static final int FORMAT = 9;

  /** The only operator from outside the standard domain. */
  public static final String LABEL_ENCODER = "LabelEncoder";

  private static final String ML_DOMAIN = "ai.onnx.ml";
  private static final int ML_OPERATOR_SET = 2;

  /** Those of {@code AttributeProto.AttributeType}. */
  private static final int FLOAT = 1;

  private static final int INT = 2;
  private static final int STRING = 3;
  private static final int INTS = 7;
  private static final int STRINGS = 8;

  /** Protobuf's parsers take a message of under 2 GiB. */
  private static final long MOST_BYTES = 2_100_000_000;

  private OnnxFile() {}

  /** The file appears whole or not at all. */
  public static void write(OnnxGraph graph, Path file) {
    Require.that(
        file.toString().toLowerCase(Locale.ROOT).endsWith(".onnx") || file.toFile().length() == 0,
        file + " would be lost: an export replaces only a file whose name ends in .onnx");
    long bytes = bytesAtMost(graph);
    Require.that(
        bytes <= MOST_BYTES,
        "the model takes %,d MB, and an ONNX file can hold %,d MB"
            .formatted(bytes / 1_000_000, MOST_BYTES / 1_000_000));
    Disk.publish(
        file,
        draft -> {
          try (OutputStream out = Files.newOutputStream(draft)) {
            new ProtobufMapper()
                .writer(ProtobufSchemaLoader.std.parse(SCHEMA, "Model"))
                .writeValue(out, model(graph));
          } catch (OutOfMemoryError e) {
            throw new LockstepException(
                "the export needs about %,d MB of Java's heap. Raise -Xmx, for the command in LOCKSTEP_JAVA_OPTS."
                    .formatted(3 * bytes / 1_000_000));
          }
        });
  }

  /** Of the weights and the vocabularies, beside which nothing counts. */
  private static long bytesAtMost(OnnxGraph graph) {
    long bytes = 0;
    for (OnnxGraph.Initializer each : graph.initializers) {
      long count = each.shape().stream().reduce(1L, Math::multiplyExact);
      bytes += each.elements() == null ? 0 : count * DType.valueOf(each.type().name()).bytes();
    }
    for (OnnxGraph.Call call : graph.calls) {
      for (Object value : call.attributes().values()) {
        if (value instanceof List<?> list) {
          bytes += list.stream().mapToLong(each -> 4 + utf8(each.toString()).length).sum();
        }
      }
    }
    return bytes;
  }

  private static ObjectNode model(OnnxGraph graph) {
    ObjectNode model = Json.object().put("version", FORMAT).put("producer", "lockstep");
    model.put("producer_version", Versions.all().get("lockstep"));
    ObjectNode body = model.putObject("graph");
    body.putArray("calls").addAll(graph.calls.stream().map(OnnxFile::call).toList());
    body.put("name", "lockstep");
    body.putArray("initializers")
        .addAll(graph.initializers.stream().map(OnnxFile::initializer).toList());
    body.putArray("inputs").addAll(graph.inputs().stream().map(OnnxFile::port).toList());
    body.putArray("outputs").addAll(graph.outputs().stream().map(OnnxFile::port).toList());
    ArrayNode sets = model.putArray("operator_sets");
    sets.addObject().put("domain", "").put("version", OPERATOR_SET);
    if (graph.calls.stream().anyMatch(call -> call.operator().equals(LABEL_ENCODER))) {
      sets.addObject().put("domain", ML_DOMAIN).put("version", ML_OPERATOR_SET);
    }
    return model;
  }

  private static ObjectNode call(OnnxGraph.Call call) {
    ObjectNode json = Json.object();
    putTexts(json, "inputs", call.inputs());
    putTexts(json, "outputs", call.outputs());
    json.put("operator", call.operator());
    ArrayNode attributes = json.putArray("attributes");
    new TreeMap<String, Object>(call.attributes())
        .forEach((name, value) -> putAttribute(attributes.addObject().put("name", name), value));
    return call.operator().equals(LABEL_ENCODER) ? json.put("domain", ML_DOMAIN) : json;
  }

  private static void putAttribute(ObjectNode json, Object value) {
    if (value instanceof Double number) {
      json.put("f", number.floatValue()).put("type", FLOAT);
    } else if (value instanceof String text) {
      json.put("s", utf8(text)).put("type", STRING);
    } else if (!(value instanceof List<?> list)) {
      json.put("i", ((Number) value).longValue()).put("type", INT);
    } else if (list.get(0) instanceof String) {
      putTexts(json, "strings", list);
      json.put("type", STRINGS);
    } else {
      ArrayNode ints = json.putArray("ints");
      list.forEach(each -> ints.add(((Number) each).longValue()));
      json.put("type", INTS);
    }
  }

  private static ObjectNode initializer(OnnxGraph.Initializer initializer) {
    ObjectNode json = Json.object();
    initializer.shape().forEach(json.putArray("shape")::add);
    json.put("type", initializer.type().code);
    putTexts(json, "strings", initializer.strings());
    json.put("name", utf8(initializer.name()));
    Supplier<Tensor> elements = initializer.elements();
    try (Scope scope = Scope.open()) {
      return elements == null ? json : json.put("raw", elements.get().toBytes());
    }
  }

  private static ObjectNode port(OnnxPort port) {
    ObjectNode json = Json.object().put("name", utf8(port.name()));
    ObjectNode tensor = json.putObject("type").putObject("tensor");
    ArrayNode dimensions =
        tensor.put("elements", port.type().code).putObject("shape").putArray("dimensions");
    dimensions.addObject().put("name", utf8(OnnxPort.ROWS));
    for (long size : port.rowShape()) {
      if (size == OnnxPort.ANY_LENGTH) {
        dimensions.addObject().put("name", utf8(port.name() + "_length"));
      } else {
        dimensions.addObject().put("size", size);
      }
    }
    return json.put("doc", utf8(port.meaning()));
  }

  private static void putTexts(ObjectNode json, String key, List<?> texts) {
    ArrayNode list = json.putArray(key);
    for (Object text : texts) {
      // Jackson writes nothing for no bytes.
      list.add(text.equals("") ? list.textNode("") : list.binaryNode(utf8(text.toString())));
    }
  }

  private static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }
}
