package dev.lockstep.files.internal.parquet;

import dev.lockstep.files.internal.parquet.LeafType.Meaning;
import dev.lockstep.model.internal.cells.Values;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.UUID;

/** Turns the values that one leaf stores into the numbers and cells that they mean. */
final class Conversion {
  /** Stands for text that is not UTF-8, until the row that has it is known. */
  static final Object UNDECODABLE = new Object();

  private static final int MOST_DECIMAL_BYTES = 512;

  private final LeafType type;
  private boolean metUndecodable;

  Conversion(LeafType type) {
    this.type = type;
  }

  boolean metUndecodable() {
    return metUndecodable;
  }

  /**
   * Sets the {@code count} entries after the batch's last. It stops past {@code mostBytes} of byte
   * strings, and returns how many it read.
   */
  long read(ValueDecoder decoder, LeafBatch batch, int count, long mostBytes) {
    int from = batch.size;
    long bytes = 0;
    if (decoder instanceof ValueDecoder.Bytes strings) {
      for (int i = from; i < from + count && bytes <= mostBytes; i++) {
        ByteBuffer value = strings.values().get();
        bytes += value.remaining();
        set(batch, i, value);
      }
    } else if (type.isNumeric()) {
      ((ValueDecoder.Words) decoder).read(batch.bits, from, from + count);
      numbers(batch, from, from + count);
    } else {
      long[] words = new long[count];
      ((ValueDecoder.Words) decoder).read(words, 0, count);
      for (int i = 0; i < count; i++) {
        set(batch, from + i, words[i]);
      }
    }
    return bytes;
  }

  private void numbers(LeafBatch batch, int from, int to) {
    Meaning meaning = type.meaning();
    long[] bits = batch.bits;
    Arrays.fill(batch.codes, from, to, type.code());
    if (meaning == Meaning.FLOAT || meaning == Meaning.DOUBLE) {
      markNaNs(bits, batch.codes, from, to);
    } else if (meaning == Meaning.UINT32) {
      for (int i = from; i < to; i++) {
        bits[i] &= 0xffffffffL;
      }
    } else if (meaning == Meaning.UINT64) {
      for (int i = from; i < to; i++) {
        if (bits[i] < 0) {
          batch.set(i, new BigInteger(Long.toUnsignedString(bits[i])));
        }
      }
    } else if (meaning == Meaning.WIDE_DECIMAL || type.decimals() > Values.MOST_DECIMALS) {
      for (int i = from; i < to; i++) {
        setDecimal(batch, i, BigDecimal.valueOf(bits[i], type.decimals()));
      }
    }
  }

  private static void markNaNs(long[] bits, int[] codes, int from, int to) {
    for (int i = from; i < to; i++) {
      if ((bits[i] & Long.MAX_VALUE) > 0x7ff0000000000000L) {
        codes[i] = Values.MISSING;
      }
    }
  }

  private void set(LeafBatch batch, int entry, long word) {
    switch (type.meaning()) {
      case BOOLEAN -> batch.intern(entry, word != 0);
      case DATE -> batch.intern(entry, Times.date((int) word));
      case TIME, UTC_TIME -> batch.set(entry, Times.time(word, type));
      default -> batch.set(entry, Times.timestamp(word, type));
    }
  }

  private void set(LeafBatch batch, int entry, ByteBuffer value) {
    switch (type.meaning()) {
      case DECIMAL, WIDE_DECIMAL -> setDecimal(batch, entry, value.order(ByteOrder.BIG_ENDIAN));
      case FLOAT16 -> {
        float number = half(value.order(ByteOrder.LITTLE_ENDIAN).getShort());
        batch.setNumber(
            entry,
            Float.isNaN(number) ? Values.MISSING : Values.FLOAT,
            Double.doubleToRawLongBits(number));
      }
      case INT96 -> batch.set(entry, Times.int96(value.order(ByteOrder.LITTLE_ENDIAN)));
      case INTERVAL -> batch.intern(entry, Times.interval(value.order(ByteOrder.LITTLE_ENDIAN)));
      case UUID ->
          batch.intern(
              entry, new UUID(value.order(ByteOrder.BIG_ENDIAN).getLong(), value.getLong()));
      default -> batch.intern(entry, text(value));
    }
  }

  private void setDecimal(LeafBatch batch, int entry, ByteBuffer value) {
    int length = value.remaining();
    Unreadable.check(length > 0 && length <= MOST_DECIMAL_BYTES, "a decimal does not decode");
    int start = value.arrayOffset() + value.position();
    long digits = value.get();
    while (value.hasRemaining() && digits == (digits << Byte.SIZE) >> Byte.SIZE) {
      digits = (digits << Byte.SIZE) | (value.get() & 0xff);
    }
    if (!value.hasRemaining() && type.code() == Values.decimal(type.decimals())) {
      batch.setNumber(entry, type.code(), digits);
    } else {
      setDecimal(
          batch,
          entry,
          new BigDecimal(new BigInteger(value.array(), start, length), type.decimals()));
    }
  }

  /** Most of the digits of Spark's default decimal(38, 18) tend to be zeros. */
  private void setDecimal(LeafBatch batch, int entry, BigDecimal exact) {
    if (type.meaning() == Meaning.WIDE_DECIMAL) {
      batch.setNumber(entry, Values.DOUBLE, Double.doubleToRawLongBits(exact.doubleValue()));
      return;
    }
    BigDecimal bare = exact.stripTrailingZeros();
    bare = bare.setScale(Math.max(0, bare.scale()));
    if (bare.scale() <= Values.MOST_DECIMALS && bare.unscaledValue().bitLength() < Long.SIZE) {
      batch.setNumber(entry, Values.decimal(bare.scale()), bare.unscaledValue().longValue());
    } else {
      batch.set(entry, exact);
    }
  }

  private Object text(ByteBuffer value) {
    byte[] bytes = value.array();
    int from = value.arrayOffset() + value.position();
    int to = from + value.remaining();
    if (type.meaning() != Meaning.HEX) {
      String text = new String(bytes, from, to - from, StandardCharsets.UTF_8);
      boolean decoded =
          text.indexOf('\uFFFD') < 0
              || ByteBuffer.wrap(text.getBytes(StandardCharsets.UTF_8)).equals(value);
      if (type.meaning() == Meaning.TEXT) {
        metUndecodable |= !decoded;
        return decoded ? text : UNDECODABLE;
      } else if (decoded && isPrintable(bytes, from, to)) {
        return text;
      }
    }
    return HexFormat.of().formatHex(bytes, from, to);
  }

  /** As text, bytes such as 0 and 1 would be taken for padding, and so for the same value. */
  private static boolean isPrintable(byte[] bytes, int from, int to) {
    for (int i = from; i < to; i++) {
      byte next = bytes[i];
      if (next >= 0 && next < ' ' && next != '\t' && next != '\n' && next != '\r') {
        return false;
      }
    }
    return true;
  }

  /** Java has this only from version 20. */
  private static float half(short bits) {
    int exponent = (bits >> 10) & 0x1f;
    int fraction = bits & 0x3ff;
    float size =
        exponent == 0x1f
            ? (fraction == 0 ? Float.POSITIVE_INFINITY : Float.NaN)
            : Math.scalb(
                (float) (exponent == 0 ? fraction : fraction + 0x400), Math.max(exponent, 1) - 25);
    return bits < 0 ? -size : size;
  }
}
