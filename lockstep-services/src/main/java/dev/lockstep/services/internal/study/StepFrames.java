package dev.lockstep.services.internal.study;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.internal.Require;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;

/** The bytes of a time step, on a pipe and in a call. {@code docs/studies.md} describes them. */
final class StepFrames {
  static final String MAGIC_TEXT = "LKS1";
  static final int MAGIC = wrap(MAGIC_TEXT.getBytes(UTF_8)).getInt();
  static final int MOST_BYTES = 64 << 20;

  /** The magic number, and the length of the rest. */
  static final int HEAD_BYTES = 8;

  private StepFrames() {}

  static ByteBuffer wrap(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  static long sizeOf(Map<String, float[]> fields) {
    long bytes = HEAD_BYTES + 8;
    for (Map.Entry<String, float[]> field : fields.entrySet()) {
      bytes += 8L + field.getKey().getBytes(UTF_8).length + 4L * field.getValue().length;
    }
    return bytes;
  }

  static void write(int step, Map<String, float[]> fields, ByteBuffer out) {
    out.putInt(MAGIC).putInt((int) sizeOf(fields) - HEAD_BYTES).putInt(step).putInt(fields.size());
    for (Map.Entry<String, float[]> field : fields.entrySet()) {
      byte[] name = field.getKey().getBytes(UTF_8);
      float[] values = field.getValue();
      out.putInt(name.length).put(name).putInt(values.length).asFloatBuffer().put(values);
      out.position(out.position() + Float.BYTES * values.length);
    }
  }

  /** Checks a head, and returns the length of the rest. */
  static int restAfter(ByteBuffer head) {
    Require.that(
        head.getInt() == MAGIC,
        "what came is no frame, since it does not start with LKS1. On a pipe, a solver's text must go to its standard error.");
    return checked(Integer.toUnsignedLong(head.getInt()));
  }

  static int checked(long bytes) {
    Require.that(
        bytes >= 8 && bytes <= MOST_BYTES,
        "a frame has " + bytes + " bytes, and must have from 8 to " + MOST_BYTES);
    return (int) bytes;
  }

  /** The next whole frame of a pipe; empty at its end. */
  static Optional<byte[]> read(InputStream pipe) throws IOException {
    byte[] head = pipe.readNBytes(HEAD_BYTES);
    if (head.length == 0) {
      return Optional.empty();
    }
    byte[] frame =
        Arrays.copyOf(head, HEAD_BYTES + (head.length < HEAD_BYTES ? 1 : restAfter(wrap(head))));
    Require.that(
        pipe.readNBytes(frame, HEAD_BYTES, frame.length - HEAD_BYTES) == frame.length - HEAD_BYTES,
        "its output ends in the middle of a frame");
    return Optional.of(frame);
  }
}
