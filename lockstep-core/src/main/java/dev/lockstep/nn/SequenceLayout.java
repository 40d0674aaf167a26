package dev.lockstep.nn;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** How the steps of {@code [rows, length, width]} lie for libtorch's recurrent operators. */
interface SequenceLayout {
  /** {@code lengths} is null if no row is padded. */
  static SequenceLayout of(long rows, long length, @Nullable Tensor lengths) {
    if (lengths == null) {
      return new Whole();
    }
    Require.that(
        lengths.dim() == 1
            && lengths.size(0) == rows
            && !lengths.dtype().isFloatingPoint()
            && lengths.dtype() != DType.BOOL,
        "the lengths must be whole numbers [%d], one for each row, not %s %s"
            .formatted(rows, lengths.dtype(), Arrays.toString(lengths.shape())));
    long[] own = lengths.toLongArray();
    for (long each : own) {
      if (each < 1 || each > length) {
        throw new BadInputException("a row's length must be from 1 to " + length + ", not " + each);
      }
    }
    return Arrays.stream(own).allMatch(each -> each == length)
        ? new Whole()
        : new Packed(own, length);
  }

  Tensor pack(Tensor input);

  /** The reverse of {@link #pack}, with zeros for padding. */
  Tensor unpack(Tensor steps);

  /** A state whose rows are in the order of the packed ones. */
  default Tensor sorted(Tensor state) {
    return state;
  }

  default Tensor unsorted(Tensor state) {
    return state;
  }

  /** How many rows each step has, on the host. Null if each has all. */
  default @Nullable Tensor batchSizes() {
    return null;
  }

  /** {@code [length, rows, width]}. */
  final class Whole implements SequenceLayout {
    @Override
    public Tensor pack(Tensor input) {
      return input.transpose(0, 1).contiguous();
    }

    @Override
    public Tensor unpack(Tensor steps) {
      return steps.transpose(0, 1).contiguous();
    }
  }

  /** PyTorch's packed sequence: step after step, the rows that reach it, the longest first. */
  final class Packed implements SequenceLayout {
    private final long length;
    private final Tensor order;
    private final Tensor batchSizes;

    /** Where each packed step is among the {@code rows * length} padded ones. */
    private final Tensor places;

    private Packed(long[] lengths, long length) {
      this.length = length;
      int[] rows =
          IntStream.range(0, lengths.length)
              .boxed()
              .sorted(Comparator.comparingLong(row -> -lengths[row]))
              .mapToInt(row -> row)
              .toArray();
      long[] sizes = new long[(int) lengths[rows[0]]];
      LongStream.Builder found = LongStream.builder();
      for (int step = 0; step < sizes.length; step++) {
        for (int i = 0; i < rows.length && lengths[rows[i]] > step; i++) {
          found.add(rows[i] * length + step);
          sizes[step]++;
        }
      }
      order = Tensor.of(Arrays.stream(rows).asLongStream().toArray());
      batchSizes = Tensor.of(sizes);
      places = Tensor.of(found.build().toArray());
    }

    @Override
    public Tensor pack(Tensor input) {
      return input.reshape(-1, input.size(2)).indexSelect(0, places);
    }

    @Override
    public Tensor unpack(Tensor steps) {
      long[] shape = {order.size(0) * length, steps.size(1)};
      return Kernels.call("index_copy", Kernels.call("new_zeros", steps, shape), 0, places, steps)
          .reshape(order.size(0), length, steps.size(1));
    }

    @Override
    public Tensor sorted(Tensor state) {
      return state.indexSelect(1, order);
    }

    @Override
    public Tensor unsorted(Tensor state) {
      return Kernels.call("index_copy", state.zerosLike(), 1, order, state);
    }

    @Override
    public Tensor batchSizes() {
      return batchSizes;
    }
  }
}
