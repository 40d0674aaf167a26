package dev.lockstep.files.internal.text;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;

/**
 * Searches UTF-8 eight bytes at a time, which spares a short field the mispredicted branch that
 * would end a loop over its bytes. Arrays must have {@link #SLACK} bytes after their text.
 */
final class ByteSearch {
  static final int SLACK = 2 * Long.BYTES;

  private static final VarHandle WORDS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final long ONES = 0x0101010101010101L;
  private static final long HIGH_BITS = ONES << 7;
  private static final long ABOVE_BREAKS = ONES * ('\r' + 1);

  private ByteSearch() {}

  static long word(byte[] text, int at) {
    return (long) WORDS.get(text, at);
  }

  /** What {@link #find} takes. */
  static long pattern(int wanted) {
    return ONES * (wanted & 0xff);
  }

  /** The next place of the wanted byte, or of a control character up to the line breaks. */
  static int find(byte[] text, int from, long pattern) {
    for (int at = from; ; at += Long.BYTES) {
      long word = word(text, at);
      long found = (below(word ^ pattern, ONES) | below(word, ABOVE_BREAKS)) & HIGH_BITS;
      if (found != 0) {
        return at + (Long.numberOfTrailingZeros(found) >>> 3);
      }
    }
  }

  /** As {@link #find}, for two bytes. */
  static int findEither(byte[] text, int from, long one, long other) {
    for (int at = from; ; at += Long.BYTES) {
      long word = word(text, at);
      long found =
          (below(word ^ one, ONES) | below(word ^ other, ONES) | below(word, ABOVE_BREAKS))
              & HIGH_BITS;
      if (found != 0) {
        return at + (Long.numberOfTrailingZeros(found) >>> 3);
      }
    }
  }

  /** The places from {@code from} up to {@code to}, as one number that is not negative. */
  static long range(int from, int to) {
    return from | ((long) to << Integer.SIZE);
  }

  static int from(long range) {
    return (int) range;
  }

  static int to(long range) {
    return (int) (range >> Integer.SIZE);
  }

  static String text(byte[] text, long range) {
    return new String(text, from(range), to(range) - from(range), StandardCharsets.UTF_8);
  }

  static boolean isBreak(byte b) {
    return b == '\n' || b == '\r';
  }

  /** The start of the line after the one that {@code from} is in. */
  static int nextLine(byte[] text, int from) {
    int at = find(text, from, 0);
    while (!isBreak(text[at])) {
      at = find(text, at + 1, 0);
    }
    return afterBreak(text, at);
  }

  static int afterBreak(byte[] text, int at) {
    return text[at] == '\r' && text[at + 1] == '\n' ? at + 2 : at + 1;
  }

  static int characters(byte[] text, int from, int to) {
    int count = 0;
    for (int at = from; at < to; at++) {
      count += (text[at] & 0xc0) == 0x80 ? 0 : 1;
    }
    return count;
  }

  /** The first byte of the result whose high bit is set is the first that is below its bound. */
  private static long below(long word, long bounds) {
    return (word - bounds) & ~word;
  }
}
