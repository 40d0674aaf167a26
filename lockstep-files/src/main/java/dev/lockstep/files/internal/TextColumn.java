package dev.lockstep.files.internal;

import dev.lockstep.model.internal.Values;
import dev.lockstep.model.internal.ValuesBuilder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Collects one column of a block's fields, and makes one string of each distinct text. */
final class TextColumn {
  private static final long MIXER = 0x9e3779b97f4a7c15L;

  private final byte[] text;
  private final ValuesBuilder values;

  /** A hash table. A short text is its own key, a longer one's is negative, and 0 is free. */
  private long[] keys = new long[8];

  private int[] codes = new int[8];

  /** By slot, for the longer texts: where in the block each starts, and above that ends. */
  private long[] ranges = new long[8];

  private int distinct;

  TextColumn(byte[] text, int rows) {
    this.text = text;
    values = new ValuesBuilder(rows);
  }

  void add(int from, int to) {
    if (from == to) {
      values.addCode(Values.MISSING);
    } else if (text[from] > '9' || !PlainDecimal.add(values, text, from, to)) {
      values.addCode(codeOf(from, to));
    }
  }

  /** For text that is not the block's bytes. */
  void add(String unescaped) {
    values.add(unescaped);
  }

  Values build() {
    return values.build();
  }

  private int codeOf(int from, int to) {
    long key = to - from < Long.BYTES ? shortKey(from, to) : longKey(from, to);
    int slot = slotOf(key);
    while (keys[slot] != key || (key < 0 && !holds(slot, from, to))) {
      if (keys[slot] == 0) {
        return define(slot, key, from, to);
      }
      slot = (slot + 1) & (keys.length - 1);
    }
    return codes[slot];
  }

  private long shortKey(int from, int to) {
    long endMark = 1L << (Byte.SIZE * (to - from));
    return (Bytes.word(text, from) & (endMark - 1)) | endMark;
  }

  private long longKey(int from, int to) {
    long hash = Bytes.word(text, to - Long.BYTES);
    for (int at = from; at < to - Long.BYTES; at += Long.BYTES) {
      hash = Long.rotateLeft(hash * MIXER, 29) ^ Bytes.word(text, at);
    }
    return hash | Long.MIN_VALUE;
  }

  private int slotOf(long key) {
    return (int) (((key ^ (key >>> 32)) * MIXER) >>> 32) & (keys.length - 1);
  }

  private boolean holds(int slot, int from, int to) {
    return Arrays.equals(text, from, to, text, (int) ranges[slot], (int) (ranges[slot] >>> 32));
  }

  private int define(int slot, long key, int from, int to) {
    int code = values.define(new String(text, from, to - from, StandardCharsets.UTF_8));
    keys[slot] = key;
    codes[slot] = code;
    ranges[slot] = from | ((long) to << 32);
    if (2 * ++distinct > keys.length) {
      grow();
    }
    return code;
  }

  private void grow() {
    long[] oldKeys = keys;
    int[] oldCodes = codes;
    long[] oldRanges = ranges;
    keys = new long[4 * oldKeys.length];
    codes = new int[keys.length];
    ranges = new long[keys.length];
    for (int old = 0; old < oldKeys.length; old++) {
      if (oldKeys[old] != 0) {
        int slot = slotOf(oldKeys[old]);
        while (keys[slot] != 0) {
          slot = (slot + 1) & (keys.length - 1);
        }
        keys[slot] = oldKeys[old];
        codes[slot] = oldCodes[old];
        ranges[slot] = oldRanges[old];
      }
    }
  }
}
