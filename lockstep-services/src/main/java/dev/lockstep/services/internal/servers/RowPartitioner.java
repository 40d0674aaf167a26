package dev.lockstep.services.internal.servers;

/**
 * Which of so many servers has a table's row, and as which of its own. Under the JVM's quick
 * compiler, dividing longs is a call into the runtime, so rows that fit are divided as ints.
 */
record RowPartitioner(int servers) {
  int of(long row) {
    return row <= Integer.MAX_VALUE ? (int) row % servers : (int) (row % servers);
  }

  long local(long row) {
    return row <= Integer.MAX_VALUE ? (int) row / servers : row / servers;
  }
}
