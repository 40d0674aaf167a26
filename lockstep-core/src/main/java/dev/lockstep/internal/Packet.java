package dev.lockstep.internal;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** A message between ranks, as it is written. A {@link Reader} takes it apart in the same order. */
public final class Packet {
  private ByteBuffer buffer = ByteBuffer.allocate(128);

  public Packet put(long value) {
    room(Long.BYTES).putLong(value);
    return this;
  }

  public Packet put(boolean flag) {
    return put(flag ? 1 : 0);
  }

  public Packet put(double value) {
    return put(Double.doubleToRawLongBits(value));
  }

  public Packet put(byte[] bytes) {
    room(Integer.BYTES + (long) bytes.length).putInt(bytes.length).put(bytes);
    return this;
  }

  public Packet put(String text) {
    return put(text.getBytes(StandardCharsets.UTF_8));
  }

  public Packet put(List<String> texts) {
    put(texts.size());
    texts.forEach(this::put);
    return this;
  }

  public Packet put(double[] values) {
    room(Integer.BYTES + (long) Double.BYTES * values.length).putInt(values.length);
    buffer.asDoubleBuffer().put(values);
    buffer.position(buffer.position() + Double.BYTES * values.length);
    return this;
  }

  public Packet put(long[] values) {
    room(Integer.BYTES + (long) Long.BYTES * values.length).putInt(values.length);
    buffer.asLongBuffer().put(values);
    buffer.position(buffer.position() + Long.BYTES * values.length);
    return this;
  }

  public byte[] bytes() {
    return Arrays.copyOf(buffer.array(), buffer.position());
  }

  private ByteBuffer room(long bytes) {
    if (buffer.remaining() < bytes) {
      buffer =
          ByteBuffer.allocate(Math.toIntExact(buffer.position() * 3L / 2 + bytes + 64))
              .put(buffer.flip());
    }
    return buffer;
  }

  public static List<Reader> readers(List<byte[]> packets) {
    return packets.stream().map(Reader::new).toList();
  }

  /** Reads a packet's values. */
  public static final class Reader {
    private final ByteBuffer buffer;

    public Reader(byte[] bytes) {
      buffer = ByteBuffer.wrap(bytes);
    }

    public boolean hasMore() {
      return buffer.hasRemaining();
    }

    public long whole() {
      return buffer.getLong();
    }

    public boolean flag() {
      return whole() == 1;
    }

    public double number() {
      return buffer.getDouble();
    }

    public byte[] bytes() {
      byte[] bytes = new byte[length(1)];
      buffer.get(bytes);
      return bytes;
    }

    public String text() {
      return new String(bytes(), StandardCharsets.UTF_8);
    }

    public List<String> texts() {
      return Stream.generate(this::text).limit(whole()).toList();
    }

    public long[] wholes() {
      long[] values = new long[length(Long.BYTES)];
      buffer.asLongBuffer().get(values);
      buffer.position(buffer.position() + Long.BYTES * values.length);
      return values;
    }

    /**
     * Checked before anything of that size is allocated, since a service reads packets from anybody
     * with its token.
     */
    private int length(int bytesEach) {
      int length = buffer.getInt();
      if (length < 0 || length > buffer.remaining() / bytesEach) {
        throw new BufferUnderflowException();
      }
      return length;
    }

    public double[] numbers() {
      double[] values = new double[length(Double.BYTES)];
      buffer.asDoubleBuffer().get(values);
      buffer.position(buffer.position() + Double.BYTES * values.length);
      return values;
    }
  }
}
