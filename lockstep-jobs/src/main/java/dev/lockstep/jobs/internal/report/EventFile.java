package dev.lockstep.jobs.internal.report;

import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.protobuf.ProtobufMapper;
import com.fasterxml.jackson.dataformat.protobuf.schema.ProtobufSchemaLoader;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.Map;
import java.util.zip.CRC32C;

/** One of TensorBoard's event files: records with checksums, each an {@code Event} in protobuf. */
final class EventFile {
  /** The fields that are written here. */
  private static final String SCHEMA =
      """
      message Scalar { optional string tag = 1; optional float value = 2; }
      message Summary { repeated Scalar scalars = 1; }
      message Session { optional int32 status = 1; }
      message Event {
        optional double seconds = 1;
        optional int64 step = 2;
        optional string version = 3;
        optional Summary summary = 5;
        optional Session session = 7;
      }
      """;

  private static final int SESSION_START = 1;

  private final Path file;
  private final ObjectWriter encoder;

  /**
   * Readers drop what earlier files say of {@code firstStep} and later, as after a resume they
   * must.
   */
  EventFile(Path folder, long firstStep) {
    Disk.createFolder(folder);
    Instant now = Instant.now();
    String name = "events.out.tfevents.%d.%09d.lockstep";
    file = folder.resolve(name.formatted(now.getEpochSecond(), now.getNano()));
    try {
      encoder = new ProtobufMapper().writer(ProtobufSchemaLoader.std.parse(SCHEMA, "Event"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    append(event(0).put("version", "brain.Event:2"));
    append(event(firstStep).set("session", Json.object().put("status", SESSION_START)));
  }

  void scalars(long step, Map<String, Double> values) {
    ObjectNode event = event(step);
    ArrayNode scalars = event.putObject("summary").putArray("scalars");
    values.forEach(
        (tag, value) -> scalars.addObject().put("tag", tag).put("value", value.floatValue()));
    append(event);
  }

  private static ObjectNode event(long step) {
    return Json.object().put("seconds", System.currentTimeMillis() / 1e3).put("step", step);
  }

  private void append(ObjectNode event) {
    try {
      byte[] data = encoder.writeValueAsBytes(event);
      byte[] length = little(8).putLong(data.length).array();
      byte[] framed =
          little(16 + data.length)
              .put(length)
              .putInt(checksum(length))
              .put(data)
              .putInt(checksum(data))
              .array();
      Files.write(file, framed, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    } catch (IOException e) {
      throw Disk.cannotWrite(file, e);
    }
  }

  private static int checksum(byte[] bytes) {
    CRC32C sum = new CRC32C();
    sum.update(bytes);
    return Integer.rotateRight((int) sum.getValue(), 15) + 0xa282ead8;
  }

  private static ByteBuffer little(int bytes) {
    return ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }
}
