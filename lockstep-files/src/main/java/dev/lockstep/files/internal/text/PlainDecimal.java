package dev.lockstep.files.internal.text;

import dev.lockstep.model.internal.cells.Values;

/** Reads the text that {@link Values#written} can give back, and holds the last such number. */
final class PlainDecimal {
  /** Another digit would make 19. */
  private static final long FULL = 100_000_000_000_000_000L;

  private static final long ZEROS = ByteSearch.pattern('0');
  private static final long HIGH_BITS = ByteSearch.pattern(0x80);
  private static final long TEN_TO_HIGH_BIT = ByteSearch.pattern(0x80 - 10);

  private long digits;
  private int scale;

  /** False if the text, which is not empty and has {@link ByteSearch#SLACK}, is no such number. */
  boolean read(byte[] text, int from, int to) {
    // All ones after a minus. A branch on the sign would be mispredicted half the time.
    int sign = (((text[from] & 0xff) ^ '-') - 1) >> 31;
    int first = from - sign;
    if (first == to) {
      return false;
    }
    boolean read =
        to - first <= Long.BYTES ? readWord(text, first, to) : readLonger(text, first, to);
    int whole = to - first - (scale == 0 ? 0 : scale + 1);
    if (!read || whole < 1 || (whole > 1 && text[first] == '0') || (digits == 0 && sign != 0)) {
      return false;
    }
    digits = (digits ^ sign) - sign;
    return true;
  }

  int code() {
    return Values.written(scale);
  }

  long digits() {
    return digits;
  }

  private boolean readLonger(byte[] text, int from, int to) {
    long sum = 0;
    int decimals = 0;
    for (int at = from; at < to; at++) {
      int digit = text[at] - '0';
      if (digit >= 0 && digit <= 9 && sum < FULL) {
        sum = 10 * sum + digit;
      } else if (text[at] == '.' && decimals == 0 && at < to - 1) {
        decimals = to - at - 1;
      } else {
        return false;
      }
    }
    digits = sum;
    scale = decimals;
    return decimals <= Values.MOST_DECIMALS;
  }

  /** As {@link #readLonger}, for up to eight bytes at once. */
  private boolean readWord(byte[] text, int from, int to) {
    // A digit's value in each byte, the last in the highest, after leading zeros.
    long word = (ByteSearch.word(text, from) ^ ZEROS) << (Long.SIZE - Byte.SIZE * (to - from));
    long others = ((word + TEN_TO_HIGH_BIT) | word) & HIGH_BITS;
    scale = 0;
    if (others != 0) {
      scale = Long.numberOfLeadingZeros(others) / Byte.SIZE;
      if ((others & (others - 1)) != 0 || scale == 0 || text[to - 1 - scale] != '.') {
        return false;
      }
      long beforePoint = (others >>> 7) - 1;
      word = (word & -(others << 1)) | ((word & beforePoint) << Byte.SIZE);
    }
    // Neighbours are joined into numbers of two digits, of four, and of eight.
    word = (word * 10 + (word >>> 8)) & 0x00ff00ff00ff00ffL;
    word = (word * 100 + (word >>> 16)) & 0x0000ffff0000ffffL;
    digits = (word * 10_000 + (word >>> 32)) & 0xffffffffL;
    return true;
  }
}
