package dev.lockstep.internal;

import java.util.Arrays;

/** Numbers distinct ids from 0, in the order that they first come. */
public final class RowIndex {
  /** Open addressing from an id to its place in {@link #ids}, plus one. */
  private final int[] places;

  private final long[] ids;
  private int count;

  /** For at most this many distinct ids. */
  public RowIndex(int capacity) {
    ids = new long[capacity];
    places = new int[Math.multiplyExact(Integer.highestOneBit(Math.max(1, capacity)), 4)];
  }

  public int capacity() {
    return ids.length;
  }

  /** Returns the id's place, which is a new one if it has none yet. */
  public int add(long id) {
    int probe = probe(id);
    if (places[probe] == 0) {
      ids[count++] = id;
      places[probe] = count;
    }
    return places[probe] - 1;
  }

  /** -1 if it has not been added. */
  public int placeOf(long id) {
    return places[probe(id)] - 1;
  }

  public int size() {
    return count;
  }

  /** By place. */
  public long[] ids() {
    return Arrays.copyOf(ids, count);
  }

  public void clear() {
    count = 0;
    Arrays.fill(places, 0);
  }

  private int probe(long id) {
    int mask = places.length - 1;
    int probe = (int) ((id * 0xBF58476D1CE4E5B9L) >>> 33) & mask;
    while (places[probe] != 0 && ids[places[probe] - 1] != id) {
      probe = (probe + 1) & mask;
    }
    return probe;
  }
}
