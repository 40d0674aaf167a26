package dev.lockstep.jobs.internal.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.internal.Disk;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.Map;
import java.util.zip.CRC32C;

/**
 * One of TensorBoard's event files: records with checksums, each an {@code Event} in protobuf. Its
 * four kinds of field are fewer lines than a library's set-up.
 */
final class EventFile {
  private static final int SESSION_START = 1;

  private final Path file;

  /**
   * Readers drop what earlier files say of {@code firstStep} and later, as after a resume they
   * must.
   */
  EventFile(Path folder, long firstStep) {
    Disk.createFolder(folder);
    Instant now = Instant.now();
    file =
        folder.resolve(
            "events.out.tfevents.%d.%09d.lockstep".formatted(now.getEpochSecond(), now.getNano()));
    append(event(0).nested(3, "brain.Event:2".getBytes(UTF_8)));
    append(event(firstStep).nested(7, new Message().whole(1, SESSION_START).bytes()));
  }

  void scalars(long step, Map<String, Double> values) {
    Message summary = new Message();
    values.forEach(
        (tag, value) ->
            summary.nested(
                1,
                new Message()
                    .nested(1, tag.getBytes(UTF_8))
                    .fixed(2, little(4).putFloat(value.floatValue()).array())
                    .bytes()));
    append(event(step).nested(5, summary.bytes()));
  }

  private static Message event(long step) {
    return new Message()
        .fixed(1, little(8).putDouble(System.currentTimeMillis() / 1e3).array())
        .whole(2, step);
  }

  private void append(Message event) {
    byte[] data = event.bytes();
    byte[] length = little(8).putLong(data.length).array();
    try {
      Files.write(
          file,
          little(16 + data.length)
              .put(length)
              .putInt(checksum(length))
              .put(data)
              .putInt(checksum(data))
              .array(),
          StandardOpenOption.CREATE,
          StandardOpenOption.APPEND);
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

  private static final class Message {
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();

    Message whole(int field, long value) {
      return varint(field << 3).varint(value);
    }

    /** Of 4 or 8 bytes. */
    Message fixed(int field, byte[] value) {
      varint(field << 3 | (value.length == 8 ? 1 : 5)).out.writeBytes(value);
      return this;
    }

    Message nested(int field, byte[] value) {
      varint(field << 3 | 2).varint(value.length).out.writeBytes(value);
      return this;
    }

    byte[] bytes() {
      return out.toByteArray();
    }

    private Message varint(long value) {
      long left = value;
      for (; left >= 0x80; left >>>= 7) {
        out.write((int) left | 0x80);
      }
      out.write((int) left);
      return this;
    }
  }
}
