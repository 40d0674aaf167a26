package dev.lockstep.services.internal.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.CodedInputStream;
import io.grpc.Drainable;
import io.grpc.KnownLength;
import io.grpc.MethodDescriptor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.io.UncheckedIOException;
import java.nio.BufferUnderflowException;
import java.util.Collections;
import java.util.List;

/**
 * Flight's {@code DoAction} with one result, and its {@code DoPut} of metadata alone, on the wire.
 * Flight's own classes copy a body three times on each side; here it goes from its array to the
 * transport, and is read where it arrived.
 */
final class FlightWire {
  static final MethodDescriptor<InputStream, InputStream> ACTION =
      method("DoAction", MethodDescriptor.MethodType.UNARY);
  static final MethodDescriptor<InputStream, InputStream> PUT =
      method("DoPut", MethodDescriptor.MethodType.BIDI_STREAMING);

  /** Protobuf's tags of the first three fields, where they have a length. */
  private static final int FIRST = 0x0a;

  private static final int SECOND = 0x12;
  private static final int THIRD = 0x1a;

  private FlightWire() {}

  /** The caller's view of a method, which has the body of each answer. */
  static MethodDescriptor<InputStream, byte[]> calling(
      MethodDescriptor<InputStream, InputStream> method) {
    return method.toBuilder(new Unparsed(), new ResultBody()).build();
  }

  static InputStream put(byte[] body, int length) {
    ByteArrayOutputStream head = new ByteArrayOutputStream();
    openField(THIRD, length, head);
    return new Message(head.toByteArray(), body, length);
  }

  /**
   * Reads a message of a put up to its metadata. False if it has none, as a descriptor or a schema.
   */
  static boolean enterMetadata(InputStream data) throws IOException {
    for (int tag = data.read(); tag >= 0; tag = data.read()) {
      int length = fieldLength(tag == FIRST || tag == SECOND ? tag : THIRD, tag, data);
      if (tag == THIRD) {
        return true;
      }
      data.skipNBytes(length);
    }
    return false;
  }

  /** The array must stay as it is until the call has ended. */
  static InputStream action(String name, byte[] body, int length) {
    byte[] type = name.getBytes(UTF_8);
    ByteArrayOutputStream head = new ByteArrayOutputStream();
    openField(FIRST, type.length, head);
    head.writeBytes(type);
    openField(SECOND, length, head);
    return new Message(head.toByteArray(), body, length);
  }

  static InputStream result(byte[] body) {
    ByteArrayOutputStream head = new ByteArrayOutputStream();
    openField(FIRST, body.length, head);
    return new Message(head.toByteArray(), body, body.length);
  }

  /** Reads an action up to its body, which is then all that is available. */
  static String nameOf(InputStream action) throws IOException {
    String name = new String(action.readNBytes(fieldLength(FIRST, action)), UTF_8);
    if (fieldLength(SECOND, action) != action.available()) {
      throw new BufferUnderflowException();
    }
    return name;
  }

  static byte[] rest(InputStream message) throws IOException {
    byte[] bytes = new byte[message.available()];
    message.readNBytes(bytes, 0, bytes.length);
    return bytes;
  }

  /**
   * The server gets a message's bytes as they are, and may read them until its callback returns.
   */
  private static MethodDescriptor<InputStream, InputStream> method(
      String name, MethodDescriptor.MethodType type) {
    return MethodDescriptor.newBuilder(new Unparsed(), new Unparsed())
        .setType(type)
        .setFullMethodName("arrow.flight.protocol.FlightService/" + name)
        .build();
  }

  private static void openField(int tag, int length, ByteArrayOutputStream out) {
    out.write(tag);
    int left = length;
    for (; left >= 0x80; left >>>= 7) {
      out.write(left | 0x80);
    }
    out.write(left);
  }

  /** Writers leave out an empty field. */
  private static int fieldLength(int tag, InputStream in) throws IOException {
    return fieldLength(tag, in.read(), in);
  }

  private static int fieldLength(int tag, int found, InputStream in) throws IOException {
    if (found < 0) {
      return 0;
    }
    int length = CodedInputStream.readRawVarint32(in.read(), in);
    if (found != tag || length < 0 || length > in.available()) {
      throw new BufferUnderflowException();
    }
    return length;
  }

  private static final class Message extends SequenceInputStream implements Drainable, KnownLength {
    private final List<ByteArrayInputStream> parts;

    Message(byte[] head, byte[] body, int length) {
      this(List.of(new ByteArrayInputStream(head), new ByteArrayInputStream(body, 0, length)));
    }

    private Message(List<ByteArrayInputStream> parts) {
      super(Collections.enumeration(parts));
      this.parts = parts;
    }

    @Override
    public int available() {
      return parts.get(0).available() + parts.get(1).available();
    }

    @Override
    public int drainTo(OutputStream target) throws IOException {
      return (int) (parts.get(0).transferTo(target) + parts.get(1).transferTo(target));
    }
  }

  private static final class Unparsed implements MethodDescriptor.Marshaller<InputStream> {
    @Override
    public InputStream stream(InputStream value) {
      return value;
    }

    @Override
    public InputStream parse(InputStream stream) {
      return stream;
    }
  }

  private static final class ResultBody implements MethodDescriptor.Marshaller<byte[]> {
    @Override
    public InputStream stream(byte[] body) {
      return result(body);
    }

    @Override
    public byte[] parse(InputStream result) {
      try {
        fieldLength(FIRST, result);
        return rest(result);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
