package dev.lockstep.internal;

import java.util.Arrays;

/** Numbers distinct ids from 0, in the order that they first come. */
public final class RowIndex {
  /** Open addressing from an id to its place plus one, or to 0. */
  private final int[] slots;

  /** By place plus one. The first is the id that is being added, so an empty slot matches it. */
  private final long[] ids;

  private int count;

  /** For at most this many distinct ids. */
  public RowIndex(int capacity) {
    ids = new long[capacity + 1];
    slots = new int[Math.multiplyExact(Integer.highestOneBit(Math.max(1, capacity)), 4)];
  }

  public int capacity() {
    return ids.length - 1;
  }

  /** Returns the id's place, which is a new one if it has none yet. */
  public int add(long id) {
    ids[0] = id;
    int slot = firstSlot(id);
    while (ids[slots[slot]] != id) {
      slot = nextSlot(slot);
    }
    // All ones or all zeros: a branch on whether the id is new would often be mispredicted.
    int isNew = (slots[slot] - 1) >> 31;
    count -= isNew;
    int entry = slots[slot] | (isNew & count);
    slots[slot] = entry;
    ids[entry] = id;
    return entry - 1;
  }

  /** -1 if it has not been added. */
  public int placeOf(long id) {
    int slot = firstSlot(id);
    while (slots[slot] != 0 && ids[slots[slot]] != id) {
      slot = nextSlot(slot);
    }
    return slots[slot] - 1;
  }

  public int size() {
    return count;
  }

  /** By place. */
  public long[] ids() {
    return Arrays.copyOfRange(ids, 1, count + 1);
  }

  public void clear() {
    count = 0;
    Arrays.fill(slots, 0);
  }

  private int firstSlot(long id) {
    return (int) ((id * 0xBF58476D1CE4E5B9L) >>> 33) & (slots.length - 1);
  }

  private int nextSlot(int slot) {
    return (slot + 1) & (slots.length - 1);
  }
}
