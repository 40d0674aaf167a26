package dev.lockstep.files.internal.text;

import dev.lockstep.model.internal.cells.Dictionary;
import dev.lockstep.model.internal.cells.Values;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Collects one column of a block's fields, and makes one string of each distinct text. */
final class TextColumn {
  private static final long MIXER = 0x9e3779b97f4a7c15L;
  private static final long[] NO_NUMBERS = {};

  private final byte[] text;
  private final PlainDecimal decimal = new PlainDecimal();
  private final List<String> cells = new ArrayList<>();
  private final Map<String, Integer> unescaped = new HashMap<>();
  private final int[] codes;
  private long[] bits = NO_NUMBERS;
  private int size;

  /** A hash table of codes, each plus one. */
  private int[] slots = new int[64];

  /** By code. A short text is its own key, and a longer one's is a negative hash. */
  private long[] keys = new long[slots.length / 4];

  /** By code, the {@link ByteSearch#range} where it first occurred. */
  private long[] ranges = new long[keys.length];

  TextColumn(byte[] text, int mostRows) {
    this.text = text;
    codes = new int[mostRows];
  }

  /** What stands for the {@link ByteSearch#range} of a text that is not in the block as it is. */
  long rangeOf(String cell) {
    return ~unescaped.computeIfAbsent(cell, key -> define(key, 0, 0));
  }

  /** Adds a row for each of the first {@code count} ranges. */
  void add(long[] fields, int count) {
    for (int i = 0; i < count; i++) {
      codes[size + i] = read(fields[i], size + i);
    }
    size += count;
  }

  Values build() {
    return new Values(
        size, codes, bits, cells.isEmpty() ? Dictionary.EMPTY : new Dictionary(cells));
  }

  private int read(long range, int row) {
    int from = ByteSearch.from(range);
    int to = ByteSearch.to(range);
    if (range < 0) {
      return ~from;
    } else if (from == to) {
      return Values.MISSING;
    } else if (text[from] > '9' || !decimal.read(text, from, to)) {
      return codeOf(from, to);
    }
    if (bits.length == 0) {
      bits = new long[codes.length];
    }
    bits[row] = decimal.digits();
    return decimal.code();
  }

  private int codeOf(int from, int to) {
    long key = to - from < Long.BYTES ? shortKey(from, to) : longKey(from, to);
    int slot = slotOf(key);
    for (int code = slots[slot] - 1; code >= 0; code = slots[slot] - 1) {
      if (keys[code] == key && (key > 0 || isAt(ranges[code], from, to))) {
        return code;
      }
      slot = (slot + 1) & (slots.length - 1);
    }
    long range = ByteSearch.range(from, to);
    return define(ByteSearch.text(text, range), key, range);
  }

  private long shortKey(int from, int to) {
    long endMark = 1L << (Byte.SIZE * (to - from));
    return (ByteSearch.word(text, from) & (endMark - 1)) | endMark;
  }

  private long longKey(int from, int to) {
    long hash = ByteSearch.word(text, to - Long.BYTES);
    for (int at = from; at < to - Long.BYTES; at += Long.BYTES) {
      hash = Long.rotateLeft(hash * MIXER, 29) ^ ByteSearch.word(text, at);
    }
    return hash | Long.MIN_VALUE;
  }

  private int slotOf(long key) {
    return (int) ((key * MIXER) >>> Long.numberOfLeadingZeros(slots.length - 1));
  }

  private boolean isAt(long range, int from, int to) {
    return Arrays.equals(text, from, to, text, ByteSearch.from(range), ByteSearch.to(range));
  }

  /** No field has the key 0. */
  private int define(String cell, long key, long range) {
    int code = cells.size();
    if (code == keys.length) {
      grow();
    }
    cells.add(cell);
    keys[code] = key;
    ranges[code] = range;
    index(code);
    return code;
  }

  private void index(int code) {
    if (keys[code] != 0) {
      int slot = slotOf(keys[code]);
      while (slots[slot] != 0) {
        slot = (slot + 1) & (slots.length - 1);
      }
      slots[slot] = code + 1;
    }
  }

  private void grow() {
    slots = new int[4 * slots.length];
    keys = Arrays.copyOf(keys, slots.length / 4);
    ranges = Arrays.copyOf(ranges, keys.length);
    for (int code = 0; code < cells.size(); code++) {
      index(code);
    }
  }
}
