package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.Unreadable.check;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Levels, dictionary indices and booleans: runs of one value, and runs of values packed in bits.
 */
final class HybridDecoder {
  private final ByteBuffer in;
  private final ByteBuffer words;
  private final int width;
  private int left;
  private boolean packed;
  private int repeated;
  private long bit;

  /** Takes the next {@code length} bytes of a page. */
  HybridDecoder(ByteBuffer page, int length, int width) {
    check(width >= 0 && width <= Integer.SIZE, "a page has values of more than 32 bits");
    this.in = page.slice(page.position(), length);
    this.words = wordsOf(page);
    this.width = width;
    page.position(page.position() + length);
  }

  /** All of a page's array, with its {@linkplain PageReader#PADDING padding}. */
  @SuppressWarnings("ByteBufferBackingArray") // Its callers add the offset.
  static ByteBuffer wordsOf(ByteBuffer page) {
    return ByteBuffer.wrap(page.array()).order(ByteOrder.LITTLE_ENDIAN);
  }

  static long varint(ByteBuffer in) {
    long value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = in.get();
      value |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }

  void read(int[] into, int from, int count) {
    for (int at = from, end = from + count; at < end; ) {
      startRun();
      int taken = Math.min(left, end - at);
      if (packed) {
        unpack(words, bit, width, into, at, at + taken);
        bit += (long) taken * width;
      } else {
        Arrays.fill(into, at, at + taken, repeated);
      }
      left -= taken;
      at += taken;
    }
  }

  /** Passes over the next values if one run shows that they all are {@code value}. */
  boolean skipsRunOf(int value, int count) {
    startRun();
    boolean all = !packed && repeated == value && left >= count;
    left -= all ? count : 0;
    return all;
  }

  private void startRun() {
    while (left == 0) {
      long header = varint(in) & 0xffffffffL;
      packed = (header & 1) == 1 && width > 0;
      if (packed) {
        // Some writers leave out the padding of the last run.
        int bytes = (int) Math.min((header >> 1) * width, in.remaining());
        left = (int) Math.min(8L * bytes / width, Integer.MAX_VALUE);
        bit = 8L * (in.arrayOffset() + in.position());
        in.position(in.position() + bytes);
      } else {
        left = (int) Math.min((header >> 1) * ((header & 1) == 1 ? 8 : 1), Integer.MAX_VALUE);
        repeated = 0;
        for (int shift = 0; shift < width; shift += 8) {
          repeated |= (in.get() & 0xff) << shift;
        }
      }
    }
  }

  private static void unpack(
      ByteBuffer words, long first, int width, int[] into, int from, int to) {
    int mask = (int) ((1L << width) - 1);
    long bit = first;
    for (int i = from; i < to; i++, bit += width) {
      into[i] = (int) (words.getLong((int) (bit >>> 3)) >>> (bit & 7)) & mask;
    }
  }
}
