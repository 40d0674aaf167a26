package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.HybridDecoder.varint;
import static dev.lockstep.files.internal.parquet.Unreadable.check;

import java.nio.ByteBuffer;

/** Whole numbers as blocks of bit-packed differences: Parquet's DELTA_BINARY_PACKED. */
final class DeltaDecoder {
  private static final String DAMAGED = "a page's differences do not decode";

  private final ByteBuffer in;
  private final ByteBuffer words;
  private final int miniblocks;
  private final int miniblockValues;
  private long left;
  private long value;
  private long leastDelta;
  private int widths;
  private int miniblocksLeft;
  private int leftInMiniblock = 1;
  private int width;
  private long bit;

  /** Reads from the page's position on, and leaves that as it is. */
  DeltaDecoder(ByteBuffer page) {
    in = page.duplicate();
    words = HybridDecoder.wordsOf(page);
    int blockValues = Math.toIntExact(varint(in));
    miniblocks = Math.toIntExact(varint(in));
    check(miniblocks > 0 && blockValues >= miniblocks, DAMAGED);
    miniblockValues = blockValues / miniblocks;
    left = varint(in);
    // The first value is read as a miniblock of one, with no bits.
    leastDelta = zigzag();
  }

  /** As the constructor, but moves the page's position past the numbers. */
  static DeltaDecoder passing(ByteBuffer page) {
    DeltaDecoder numbers = new DeltaDecoder(page);
    DeltaDecoder ahead = new DeltaDecoder(page);
    for (long rest = ahead.left - 1; rest > 0; rest -= ahead.miniblockValues) {
      ahead.startMiniblock();
    }
    page.position(ahead.in.position());
    return numbers;
  }

  long next() {
    if (leftInMiniblock == 0) {
      startMiniblock();
    }
    check(left-- > 0 && bit + width <= 8L * (in.arrayOffset() + in.limit()), DAMAGED);
    leftInMiniblock--;
    long delta = 0;
    if (width > 0) {
      int at = (int) (bit >>> 3);
      int shift = (int) (bit & 7);
      delta = words.getLong(at) >>> shift;
      delta |= shift == 0 ? 0 : (long) words.get(at + Long.BYTES) << (Long.SIZE - shift);
      delta &= -1L >>> (Long.SIZE - width);
      bit += width;
    }
    value += leastDelta + delta;
    return value;
  }

  private void startMiniblock() {
    if (miniblocksLeft == 0) {
      leastDelta = zigzag();
      widths = in.position();
      in.position(widths + miniblocks);
      miniblocksLeft = miniblocks;
    }
    miniblocksLeft--;
    width = in.get(widths++);
    check(width >= 0 && width <= Long.SIZE, DAMAGED);
    leftInMiniblock = miniblockValues;
    bit = 8L * (in.arrayOffset() + in.position());
    in.position((int) Math.min(in.position() + (long) miniblockValues * width / 8, in.limit()));
  }

  private long zigzag() {
    long folded = varint(in);
    return (folded >>> 1) ^ -(folded & 1);
  }
}
