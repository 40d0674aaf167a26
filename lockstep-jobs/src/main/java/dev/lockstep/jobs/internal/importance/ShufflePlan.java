package dev.lockstep.jobs.internal.importance;

import dev.lockstep.data.internal.Permutation;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongUnaryOperator;
import java.util.stream.LongStream;

/**
 * Which rows are scored, and whose values they are given. The rows are taken in a random order, and
 * shuffle {@code s} gives each the value of the row {@code s} places on. So none keeps its own, and
 * the order of a file does not matter.
 *
 * @param blocks how many groups of rows there are, whose differences give the standard error
 */
record ShufflePlan(List<Slice> slices, int blocks, long rows, int shuffles) {
  private static final int BLOCKS = 16;
  private static final int MOST_SHUFFLES = 10;

  /** One batch: rows of one part, all of one block, and for each the row that lends its values. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Slice(int part, int block, long[] rows, long[] donors) {}

  /**
   * @param sizes the rows of each part. Values never pass from one part to another.
   * @param draws about how many pairs of a row and its donor there are to be
   */
  static ShufflePlan of(long[] sizes, int draws, int batchRows) {
    long all = Arrays.stream(sizes).sum();
    int shuffles = (int) Math.max(1, Math.min(Math.min(MOST_SHUFFLES, all - 1), draws / all));
    List<Slice> slices = new ArrayList<>();
    int blocks = 0;
    long rows = 0;
    for (int part = 0; part < sizes.length; part++) {
      long size = sizes[part];
      long taken = size < 2 ? 0 : Math.min(size, Math.max(1, size * draws / all));
      int own = (int) Math.min(taken, (BLOCKS - 1) / sizes.length + 1);
      Permutation order = new Permutation(size, part);
      for (int block = 0; block < own; block++) {
        long end = taken * (block + 1) / own * shuffles;
        for (long from = taken * block / own * shuffles; from < end; from += batchRows) {
          long[] pairs = LongStream.range(from, Math.min(end, from + batchRows)).toArray();
          LongUnaryOperator row = pair -> order.at(pair / shuffles);
          LongUnaryOperator donor =
              pair -> order.at((pair / shuffles + 1 + pair % shuffles % (size - 1)) % size);
          slices.add(new Slice(part, blocks + block, map(pairs, row), map(pairs, donor)));
        }
      }
      blocks += own;
      rows += taken;
    }
    return new ShufflePlan(slices, blocks, rows, shuffles);
  }

  private static long[] map(long[] pairs, LongUnaryOperator row) {
    return Arrays.stream(pairs).map(row).toArray();
  }
}
