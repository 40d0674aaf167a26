package dev.lockstep.data;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class BatchPlanTest {
  private static long[] epoch(BatchPlan plan, int epoch, int workers) {
    return LongStream.range(0, plan.stepsPerEpoch())
        .flatMap(
            step ->
                IntStream.range(0, workers)
                    .mapToObj(worker -> plan.rows(epoch, step, worker, workers))
                    .flatMapToLong(Arrays::stream))
        .toArray();
  }

  @Property(seed = "1")
  void everyRowComesOnceInAnOrderThatNoLayoutChanges(
      @ForAll @IntRange(min = 1, max = 700) int rows,
      @ForAll @IntRange(min = 1, max = 70) int batch,
      @ForAll @IntRange(min = 1, max = 9) int workers,
      @ForAll long seed) {
    BatchPlan plan = BatchPlan.shuffled(rows, batch, seed);
    long[] order = epoch(plan, 1, workers);
    assertThat(order).isEqualTo(epoch(plan, 1, 1));
    assertThat(Arrays.stream(order).sorted().toArray())
        .isEqualTo(LongStream.range(0, rows).toArray());
  }

  @Test
  void everyRowIsAsLikelyToComeFirst() {
    int[] firsts = new int[10];
    BatchPlan plan = BatchPlan.shuffled(10, 1, 0);
    IntStream.range(0, 10_000).forEach(epoch -> firsts[(int) plan.rows(epoch, 0)[0]]++);
    assertThat(Arrays.stream(firsts).boxed())
        .allSatisfy(count -> assertThat(count).isBetween(880, 1120));
  }

  @Test
  void fixedEpochsGoOnWhereTheLastEndedAndStartAgain() {
    BatchPlan plan = BatchPlan.inOrder(5, 2).withStepsPerEpoch(2);
    assertThat(epoch(plan, 0, 2)).containsExactly(0, 1, 2, 3);
    assertThat(epoch(plan, 1, 2)).containsExactly(4, 0, 1);
  }

  @Test
  void aPartitionMustBeAmongSizesThatAreNotNegative() {
    BatchPlan plan = BatchPlan.inOrder(4, 2);
    assertThat(plan.rowsOfPartition(0, 1, 1, new long[] {2, 2})).containsExactly(1);
    assertThatThrownBy(() -> plan.rowsOfPartition(0, 0, -1, new long[] {4}))
        .isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> plan.rowsOfPartition(0, 0, 0, new long[] {6, -2}))
        .hasMessage("the plan is for 4 rows, but the partitions have [6, -2]");
  }
}
