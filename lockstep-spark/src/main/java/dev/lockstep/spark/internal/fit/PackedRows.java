package dev.lockstep.spark.internal.fit;

import java.nio.ByteBuffer;

/**
 * Encoded rows of one partition, on their way to one shard.
 *
 * @param order its place among that shard's chunks, whatever order they arrive in
 */
record PackedRows(boolean validates, long order, int rows, ByteBuffer packed) {
  private static final int HEADER_BYTES = 1 + Long.BYTES + Integer.BYTES;

  static PackedRows of(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    return new PackedRows(in.get() != 0, in.getLong(), in.getInt(), in);
  }

  byte[] bytes() {
    return ByteBuffer.allocate(HEADER_BYTES + packed.remaining())
        .put((byte) (validates ? 1 : 0))
        .putLong(order)
        .putInt(rows)
        .put(packed)
        .array();
  }
}
