package dev.lockstep.strategy.internal.weights;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.Handles;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Arrays;
import org.bytedeco.javacpp.Pointer;
import org.jspecify.annotations.Nullable;

/**
 * Copies and adds rows of matrices by index, straight in their memory. libtorch's operators for
 * that go element by element, or need sorted indices. The command's script names this class, for
 * the optimising compiler.
 */
public final class HostMatrix {
  /** A buffer ends at 2 GiB, and a table need not. */
  private static final int MOST_FLOATS = Integer.MAX_VALUE / Float.BYTES;

  /** The floats in a cache line. */
  private static final int LINE = 16;

  private final Tensor matrix;
  private final int width;

  /** Each has 2 to the power of {@link #shift} rows, but for the last. */
  private final FloatBuffer[] pieces;

  /** Null if there are several. With one, the compiler can move its checks out of a loop. */
  private final @Nullable FloatBuffer only;

  private final int shift;

  /** Keeps the compiler from dropping the reads of {@link #prefetch}. */
  @SuppressWarnings("UnusedVariable")
  private static int prefetched;

  /** A view, for as long as the matrix lives. */
  public HostMatrix(Tensor matrix) {
    this(matrix, MOST_FLOATS);
  }

  HostMatrix(Tensor matrix, int mostFloats) {
    if (!suits(matrix)) {
      throw new IllegalArgumentException(matrix + " is not contiguous float32 on the host");
    }
    this.matrix = matrix;
    long[] shape = matrix.shape();
    width = Math.toIntExact(shape[1]);
    shift = Integer.numberOfTrailingZeros(Integer.highestOneBit(Math.max(1, mostFloats / width)));
    pieces = new FloatBuffer[(int) ((shape[0] - 1) >> shift) + 1];
    Pointer memory = Handles.memoryOf(matrix);
    long rowBytes = (long) width * Float.BYTES;
    for (int piece = 0; piece < pieces.length; piece++) {
      long start = (long) piece << shift;
      long end = Math.min(shape[0], start + (1L << shift));
      pieces[piece] =
          Handles.bytes(memory, start * rowBytes, end * rowBytes)
              .order(ByteOrder.nativeOrder())
              .asFloatBuffer();
    }
    only = pieces.length == 1 ? pieces[0] : null;
  }

  static boolean suits(Tensor matrix) {
    return !Gpus.holds(matrix) && matrix.isContiguous() && matrix.dtype() == DType.FLOAT32;
  }

  /** Copies the rows {@code ids} to the first rows of {@code part}, which has at most 1 GiB. */
  void gather(long[] ids, HostMatrix part) {
    requireLike(part);
    for (int column = 0; column < width; column += LINE) {
      prefetch(ids, column);
    }
    FloatBuffer into = part.pieces[0];
    for (int i = 0; i < ids.length; i++) {
      copy(piece(ids[i]), start(ids[i]), into, i * width, width);
    }
  }

  /** The reverse of {@link #gather}. */
  void scatter(long[] ids, HostMatrix part) {
    requireLike(part);
    FloatBuffer from = part.pieces[0];
    for (int i = 0; i < ids.length; i++) {
      copy(from, i * width, piece(ids[i]), start(ids[i]), width);
    }
  }

  /**
   * Adds rows of {@code values}, times a factor, to rows of this matrix, in order.
   *
   * @param entries each has a row of {@code values} in its high half, and its place here in the low
   * @param filled how many rows here hold a sum. The others count as zeros, and must first come in
   *     order
   * @return how many do afterwards
   */
  public int add(HostMatrix values, long[] entries, float factor, int filled) {
    requireLike(values);
    float[] sum = new float[width];
    float[] addend = new float[width];
    for (long entry : entries) {
      long row = entry >>> 32;
      int place = (int) entry;
      if (place < filled) {
        read(place, sum);
      } else {
        filled++;
        if (factor == 1) {
          copy(values.piece(row), values.start(row), piece(place), start(place), width);
          continue;
        }
        Arrays.fill(sum, 0);
      }
      values.read(row, addend);
      add(sum, addend, factor);
      piece(place).put(start(place), sum);
    }
    return filled;
  }

  /** The compiler makes vector code of a loop over arrays, and not of one over buffers. */
  private static void add(float[] sum, float[] addend, float factor) {
    for (int i = 0; i < sum.length; i++) {
      sum[i] += factor * addend[i];
    }
  }

  /** A loop this short has many cache misses under way at once. */
  private void prefetch(long[] ids, int column) {
    int bits = 0;
    for (long id : ids) {
      bits |= Float.floatToRawIntBits(piece(id).get(start(id) + column));
    }
    prefetched = bits;
  }

  private void read(long row, float[] into) {
    piece(row).get(start(row), into);
  }

  /** A bulk copy of one float is several times slower. */
  private static void copy(FloatBuffer from, int source, FloatBuffer to, int target, int length) {
    if (length == 1) {
      to.put(target, from.get(source));
    } else {
      to.put(target, from, source, length);
    }
  }

  private FloatBuffer piece(long row) {
    return only != null ? only : pieces[(int) (row >> shift)];
  }

  private int start(long row) {
    return (only != null ? (int) row : (int) row & ((1 << shift) - 1)) * width;
  }

  /** Also that neither has been freed, which the buffers would not notice. */
  private void requireLike(HostMatrix other) {
    if (other.width != width || Handles.isFreed(matrix) || Handles.isFreed(other.matrix)) {
      throw new IllegalStateException("rows cannot go between " + matrix + " and " + other.matrix);
    }
  }
}
