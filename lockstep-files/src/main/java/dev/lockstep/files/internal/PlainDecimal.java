package dev.lockstep.files.internal;

import dev.lockstep.model.internal.Values;
import dev.lockstep.model.internal.ValuesBuilder;

/** Reads the text that {@link Values#written} can give back. */
final class PlainDecimal {
  /** Another digit would make 19. */
  private static final long FULL = 100_000_000_000_000_000L;

  private PlainDecimal() {}

  /** Adds the text, which is not empty, as a number. False if it is no such text. */
  static boolean add(ValuesBuilder column, byte[] text, int from, int to) {
    // All ones after a minus. A branch on the sign would be mispredicted half the time.
    int sign = (((text[from] & 0xff) ^ '-') - 1) >> 31;
    int first = from - sign;
    int point = to;
    long digits = 0;
    for (int at = first; at < to; at++) {
      int digit = text[at] - '0';
      if (digit >= 0 && digit <= 9 && digits < FULL) {
        digits = 10 * digits + digit;
      } else if (digit == '.' - '0' && point == to) {
        point = at;
      } else {
        return false;
      }
    }
    int scale = Math.max(0, to - point - 1);
    if (point == first
        || point == to - 1
        || scale > Values.MOST_DECIMALS
        || (point > first + 1 && text[first] == '0')
        || (digits == 0 && sign != 0)) {
      return false;
    }
    column.addNumber(Values.written(scale), (digits ^ sign) - sign);
    return true;
  }
}
