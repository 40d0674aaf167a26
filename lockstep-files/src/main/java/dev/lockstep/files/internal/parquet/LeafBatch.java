package dev.lockstep.files.internal.parquet;

import dev.lockstep.model.internal.cells.Dictionary;
import dev.lockstep.model.internal.cells.Values;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Some rows of one leaf, as {@link Values} with an entry for each value, null or empty list. For a
 * leaf outside any list, the entries are the rows.
 */
final class LeafBatch {
  /** As many as the largest tensor has. */
  static final int MOST_ENTRIES = 1 << 24;

  int size;
  int[] codes;
  long[] bits = {};

  /** Empty unless cells are assembled from the leaf. */
  byte[] definitions;

  byte[] repetitions;

  private final boolean numeric;
  private final List<Object> cells = new ArrayList<>();
  private final @Nullable Map<Object, Integer> known;

  /** The entries, as pairs of a start and an end, whose codes are those of {@link #shared}. */
  private final List<int[]> sharing = new ArrayList<>();

  private Dictionary shared = Dictionary.EMPTY;

  LeafBatch(int capacity, boolean numeric, boolean keepsLevels) {
    this(capacity, numeric, keepsLevels, new HashMap<>());
  }

  /** For a dictionary page, whose values are distinct already. */
  static LeafBatch ofDistinct(int capacity, boolean numeric) {
    return new LeafBatch(capacity, numeric, false, null);
  }

  private LeafBatch(
      int capacity, boolean numeric, boolean keepsLevels, @Nullable Map<Object, Integer> known) {
    this.known = known;
    this.numeric = numeric;
    codes = new int[capacity];
    definitions = new byte[keepsLevels ? capacity : 0];
    repetitions = new byte[definitions.length];
    if (numeric) {
      bits = new long[capacity];
    }
  }

  /** Only a list has more entries than rows. */
  void makeRoom(int entries) {
    if (size + entries > MOST_ENTRIES) {
      throw new Unreadable(
          "the lists of this row and those just before have more than "
              + MOST_ENTRIES
              + " values, which is the limit");
    } else if (size + entries > codes.length) {
      int capacity = Math.min(Math.max(size + entries, size + size / 2), MOST_ENTRIES);
      codes = Arrays.copyOf(codes, capacity);
      bits = numeric ? Arrays.copyOf(bits, capacity) : bits;
      definitions = Arrays.copyOf(definitions, capacity);
      repetitions = Arrays.copyOf(repetitions, capacity);
    }
  }

  void setNumber(int entry, int code, long value) {
    codes[entry] = code;
    bits[entry] = value;
  }

  void set(int entry, Object cell) {
    codes[entry] = cells.size();
    cells.add(cell);
  }

  /** As {@link #set}, but equal cells get one code. */
  void intern(int entry, Object cell) {
    Integer code = known == null ? null : known.putIfAbsent(cell, cells.size());
    if (code == null) {
      set(entry, cell);
    } else {
      codes[entry] = code;
    }
  }

  /** Says that the next entries refer to the dictionary page's cells. */
  void share(Dictionary dictionary, int entries) {
    shared = dictionary;
    sharing.add(new int[] {size, size + entries});
  }

  /** Call once. */
  Values finish() {
    if (cells.isEmpty()) {
      return new Values(size, codes, bits, shared);
    }
    // The writer gave up on its dictionary within these rows.
    int offset = cells.size();
    for (int[] range : sharing) {
      for (int i = range[0]; i < range[1]; i++) {
        codes[i] += codes[i] >= 0 ? offset : 0;
      }
    }
    for (int code = 0; code < shared.size(); code++) {
      cells.add(shared.get(code));
    }
    return new Values(size, codes, bits, new Dictionary(cells));
  }
}
