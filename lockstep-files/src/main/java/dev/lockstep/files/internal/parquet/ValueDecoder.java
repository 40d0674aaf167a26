package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.Unreadable.check;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.Type;

/** Reads the values of a page that holds them itself, and not indices into a dictionary. */
sealed interface ValueDecoder {
  int INT96_BYTES = 12;

  /** For booleans and numbers. An INT32 keeps its sign, and a FLOAT becomes a double's bits. */
  non-sealed interface Words extends ValueDecoder {
    void read(long[] into, int from, int to);
  }

  /** For byte strings. A value is what remains of a buffer, until the next is asked for. */
  record Bytes(Supplier<ByteBuffer> values) implements ValueDecoder {}

  static ValueDecoder of(Encoding encoding, SchemaElement leaf, ByteBuffer page) {
    Type type = leaf.type;
    boolean strings = type == Type.BYTE_ARRAY || type == Type.FIXED_LEN_BYTE_ARRAY;
    if (encoding == Encoding.PLAIN) {
      return plain(leaf, page);
    } else if (encoding == Encoding.BYTE_STREAM_SPLIT && widthOf(leaf) > 0) {
      return plain(leaf, interleaved(page, widthOf(leaf)));
    } else if (encoding == Encoding.RLE && type == Type.BOOLEAN) {
      HybridDecoder runs = new HybridDecoder(page, page.getInt(), 1);
      int[] one = new int[1];
      return each(
          () -> {
            runs.read(one, 0, 1);
            return one[0];
          });
    } else if (encoding == Encoding.DELTA_BINARY_PACKED
        && (type == Type.INT32 || type == Type.INT64)) {
      DeltaDecoder numbers = new DeltaDecoder(page);
      return each(type == Type.INT64 ? numbers::next : () -> (int) numbers.next());
    } else if (encoding == Encoding.DELTA_LENGTH_BYTE_ARRAY && strings) {
      return new Bytes(slices(page, DeltaDecoder.passing(page)::next));
    } else if (encoding == Encoding.DELTA_BYTE_ARRAY && strings) {
      return new Bytes(prefixed(page));
    }
    throw new Unreadable("the encoding " + encoding + " is not read for the type " + type);
  }

  /** The bytes that each value takes, or 0 if that varies or is less than one. */
  static int widthOf(SchemaElement leaf) {
    return switch (leaf.type) {
      case BOOLEAN, BYTE_ARRAY -> 0;
      case INT32, FLOAT -> Integer.BYTES;
      case INT64, DOUBLE -> Long.BYTES;
      case INT96 -> INT96_BYTES;
      case FIXED_LEN_BYTE_ARRAY -> leaf.type_length;
    };
  }

  private static ValueDecoder plain(SchemaElement leaf, ByteBuffer page) {
    int width = widthOf(leaf);
    return switch (leaf.type) {
      case BOOLEAN -> {
        long[] bit = {8L * page.position()};
        yield each(() -> (page.get((int) (bit[0] >>> 3)) >> (bit[0]++ & 7)) & 1);
      }
      case INT32 -> each(page::getInt);
      case FLOAT -> each(() -> Double.doubleToRawLongBits(page.getFloat()));
      case INT64, DOUBLE -> {
        var words = page.asLongBuffer();
        yield (Words) (into, from, to) -> words.get(into, from, to - from);
      }
      case BYTE_ARRAY -> new Bytes(slices(page, page::getInt));
      case INT96, FIXED_LEN_BYTE_ARRAY -> new Bytes(slices(page, () -> width));
    };
  }

  private static Words each(LongSupplier values) {
    return (into, from, to) -> {
      for (int i = from; i < to; i++) {
        into[i] = values.getAsLong();
      }
    };
  }

  private static Supplier<ByteBuffer> slices(ByteBuffer page, LongSupplier lengths) {
    ByteBuffer value = page.duplicate();
    return () -> {
      int length = (int) lengths.getAsLong();
      check(length >= 0 && length <= page.remaining(), "a value is longer than its page");
      value.limit(page.position() + length).position(page.position());
      page.position(value.limit());
      return value;
    };
  }

  /** Each value starts with some of the one before. */
  private static Supplier<ByteBuffer> prefixed(ByteBuffer page) {
    DeltaDecoder prefixes = DeltaDecoder.passing(page);
    Supplier<ByteBuffer> suffixes = slices(page, DeltaDecoder.passing(page)::next);
    ByteBuffer[] last = {ByteBuffer.allocate(0)};
    return () -> {
      int shared = (int) prefixes.next();
      ByteBuffer suffix = suffixes.get();
      check(shared >= 0 && shared <= last[0].limit(), "a value's prefix is too long");
      int length = shared + suffix.remaining();
      if (length > last[0].capacity()) {
        last[0] = ByteBuffer.wrap(Arrays.copyOf(last[0].array(), length));
      }
      return last[0].clear().position(shared).put(suffix).flip();
    };
  }

  /** From all the values' first bytes, then all their second ones, and so on. */
  private static ByteBuffer interleaved(ByteBuffer page, int width) {
    check(page.remaining() % width == 0, "a page ends within a value");
    byte[] plain = new byte[page.remaining()];
    for (int stream = 0; page.hasRemaining(); stream++) {
      for (int i = stream; i < plain.length; i += width) {
        plain[i] = page.get();
      }
    }
    return ByteBuffer.wrap(plain).order(ByteOrder.LITTLE_ENDIAN);
  }
}
