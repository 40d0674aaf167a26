package dev.lockstep.jobs.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.NumberList;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

class BatchesTest {
  private static int rowsOfFirstBatch(Object cell) {
    Chunk chunk = new Chunk(10, List.of(Values.repeating(cell, 10)), RowLocations.named(""));
    return Chunk.rowsOf(new Batches(() -> chunk, 1024).next());
  }

  @Test
  void smallChunksAddUpToAWholeBatch() {
    assertThat(rowsOfFirstBatch("a word")).isEqualTo(1024);
    assertThat(rowsOfFirstBatch(NumberList.dense(new double[2048]))).isEqualTo(1024);
  }

  @Test
  void aBatchOfHugeCellsEndsEarly() {
    assertThat(rowsOfFirstBatch(Collections.nCopies(100_000, 1))).isLessThan(50);
    assertThat(rowsOfFirstBatch("a|".repeat(500_000))).isLessThan(100);
  }
}
