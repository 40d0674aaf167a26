package dev.lockstep.internal;

/** One of several consecutive parts of a range. They differ by at most one, longer ones first. */
public record Share(long start, long length) {
  public static Share of(long total, int index, int parts) {
    long least = total / parts;
    long longer = total % parts;
    return new Share(index * least + Math.min(index, longer), least + (index < longer ? 1 : 0));
  }

  public long end() {
    return start + length;
  }
}
