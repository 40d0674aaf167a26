package dev.lockstep.data.internal;

/**
 * A dataset whose readers share one stream of splits, instead of each taking its own slice of every
 * batch. Split {@code n} of an epoch is slice {@code n % readers} of step {@code n / readers}.
 */
public interface SharedStream {
  /** One reader's pass through an epoch. */
  interface Pass extends AutoCloseable {
    /**
     * The split for the reader's turn of this number, from 0; or -1 when none is left. Several
     * threads call it.
     */
    long claim(long turn);

    @Override
    void close();
  }

  /**
   * All readers open the same passes in the same order. This one has the splits from {@code first}
   * up to {@code end}.
   */
  Pass open(int reader, int readers, long first, long end);

  /** For any dataset: if it is no shared stream, each reader has its own slices. */
  static Pass pass(Object dataset, int reader, int readers, long firstStep, long steps) {
    return dataset instanceof SharedStream shared
        ? shared.open(reader, readers, firstStep * readers, steps * readers)
        : new Pass() {
          @Override
          public long claim(long turn) {
            return firstStep + turn < steps ? (firstStep + turn) * readers + reader : -1;
          }

          @Override
          public void close() {}
        };
  }
}
