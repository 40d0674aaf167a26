package dev.lockstep.model.internal.cells;

/**
 * The codes that a column's rows use, the missing value among them, in the order in which they
 * first occur. Numbers are left out.
 */
public final class Occurrences {
  private final Values values;

  /** By code, from that of the missing value on: one more than its index here, or 0. */
  private final int[] indices;

  private final int[] firstRows;
  private final int[] counts;
  private int size;

  private Occurrences(Values values) {
    this.values = values;
    indices = new int[values.dictionary().size() + 1];
    firstRows = new int[Math.min(indices.length, values.size())];
    counts = new int[firstRows.length];
  }

  public static Occurrences in(Values values) {
    Occurrences found = new Occurrences(values);
    found.count();
    return found;
  }

  private void count() {
    for (int row = 0; row < values.size(); row++) {
      int slot = values.code(row) - Values.MISSING;
      if (slot >= 0) {
        if (indices[slot] == 0) {
          firstRows[size] = row;
          indices[slot] = ++size;
        }
        counts[indices[slot] - 1]++;
      }
    }
  }

  public int size() {
    return size;
  }

  /** Of a row that is no number. */
  public int indexOf(int row) {
    return indices[values.code(row) - Values.MISSING] - 1;
  }

  public int firstRow(int index) {
    return firstRows[index];
  }

  public int count(int index) {
    return counts[index];
  }
}
