package dev.lockstep.jobs.internal.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.model.internal.cells.Dictionary;
import dev.lockstep.model.internal.cells.Numeral;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The form in which a {@link Spool} keeps a chunk: its places and each column by themselves, so
 * that a later pass reads only the columns that it needs. Whole numbers take as few bytes as their
 * largest.
 */
@SuppressWarnings("ByteBufferBackingArray") // All come from buffer().
final class ChunkBytes {
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  // What a cell of a dictionary starts with.
  private static final byte NOTHING = 0;
  private static final byte TEXT = 1;
  private static final byte NUMERAL = 2;
  private static final byte LIST = 3;

  private ByteBuffer out = buffer(1 << 16);
  private final long[] scratch;

  /** For writing a chunk of so many rows. */
  ChunkBytes(int rows) {
    scratch = new long[rows];
  }

  /** It has room to spare, since numbers are moved eight bytes at a time whatever their size. */
  static ByteBuffer buffer(int bytes) {
    return ByteBuffer.allocate(bytes + Long.BYTES).order(ByteOrder.LITTLE_ENDIAN).limit(bytes);
  }

  /** The result is valid until the next call. */
  ByteBuffer of(RowLocations places) {
    out.position(0);
    putCell(places.prefix());
    long first = scratch.length == 0 ? 0 : places.number(0);
    room(Long.BYTES).putLong(first);
    Arrays.setAll(scratch, row -> places.number(row) - first);
    putScratch();
    return out.slice(0, out.position());
  }

  /** Likewise. */
  ByteBuffer of(Values values) {
    out.position(0);
    Dictionary dictionary = values.dictionary();
    room(Integer.BYTES + 1).putInt(dictionary.size()).put((byte) (values.mayHoldNumbers() ? 1 : 0));
    for (int code = 0; code < dictionary.size(); code++) {
      putCell(dictionary.get(code));
    }
    for (int row = 0; row < scratch.length; row++) {
      scratch[row] = values.code(row);
    }
    putScratch();
    if (values.mayHoldNumbers()) {
      for (int row = 0; row < scratch.length; row++) {
        scratch[row] = values.bits(row);
      }
      putScratch();
    }
    return out.slice(0, out.position());
  }

  static RowLocations places(ByteBuffer in, int rows) {
    return new RowLocations(String.valueOf(cell(in)), in.getLong(), ints(in, rows));
  }

  static Values values(ByteBuffer in, int rows) {
    Object[] cells = new Object[in.getInt()];
    boolean numbers = in.get() != 0;
    Arrays.setAll(cells, code -> cell(in));
    int[] codes = ints(in, rows);
    return new Values(
        rows, codes, numbers ? longs(in, rows) : new long[0], new Dictionary(Arrays.asList(cells)));
  }

  private void putScratch() {
    long used = 0;
    for (long value : scratch) {
      used |= value ^ (value >> 63);
    }
    int width = (Long.SIZE - Long.numberOfLeadingZeros(used)) / Byte.SIZE + 1;
    byte[] bytes = room(1 + width * scratch.length).put((byte) width).array();
    int start = out.position();
    for (int i = 0; i < scratch.length; i++) {
      LONGS.set(bytes, start + i * width, scratch[i]);
    }
    out.position(start + scratch.length * width);
  }

  private static int[] ints(ByteBuffer in, int rows) {
    int width = in.get();
    int start = skip(in, width * rows);
    int[] values = new int[rows];
    for (int i = 0; i < rows; i++) {
      values[i] = (int) whole(in.array(), start + i * width, width);
    }
    return values;
  }

  private static long[] longs(ByteBuffer in, int rows) {
    int width = in.get();
    int start = skip(in, width * rows);
    long[] values = new long[rows];
    for (int i = 0; i < rows; i++) {
      values[i] = whole(in.array(), start + i * width, width);
    }
    return values;
  }

  private static long whole(byte[] bytes, int at, int width) {
    int spare = Long.SIZE - Byte.SIZE * width;
    return (long) LONGS.get(bytes, at) << spare >> spare;
  }

  /** Returns where the bytes start. */
  private static int skip(ByteBuffer in, int bytes) {
    return in.position(in.position() + bytes).position() - bytes;
  }

  private void putCell(@Nullable Object cell) {
    if (cell == null) {
      room(1).put(NOTHING);
    } else if (cell instanceof List<?> list) {
      room(1 + Integer.BYTES).put(LIST).putInt(list.size());
      list.forEach(this::putCell);
    } else if (cell instanceof Numeral numeral) {
      room(1 + Double.BYTES).put(NUMERAL).putDouble(numeral.value());
      putCell(numeral.text());
    } else {
      byte[] text = cell.toString().getBytes(UTF_8);
      room(1 + Integer.BYTES + text.length).put(TEXT).putInt(text.length).put(text);
    }
  }

  private static @Nullable Object cell(ByteBuffer in) {
    byte kind = in.get();
    if (kind == TEXT) {
      int length = in.getInt();
      return new String(in.array(), skip(in, length), length, UTF_8);
    } else if (kind == NUMERAL) {
      double value = in.getDouble();
      return new Numeral(String.valueOf(cell(in)), value);
    } else if (kind == LIST) {
      @Nullable Object[] elements = new Object[in.getInt()];
      Arrays.setAll(elements, i -> cell(in));
      return Arrays.asList(elements);
    }
    return null;
  }

  private ByteBuffer room(int bytes) {
    if (out.remaining() < bytes) {
      out = buffer(2 * (out.position() + bytes)).put(out.flip());
    }
    return out;
  }
}
