package dev.lockstep.spark;

import static dev.lockstep.spark.Local.SPARK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Affinity;
import dev.lockstep.comm.Communicator;
import dev.lockstep.comm.Reduction;
import dev.lockstep.data.Datasets;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.train.Trainer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;

class SparkLaunchTest {
  @Test
  void everySlotGetsARankAndGivesItsResult() {
    List<String> results =
        SparkLaunch.builder(SPARK)
            .config(Map.of("offset", 10))
            .build()
            .run(
                rank -> {
                  int own = rank.communicator().rank() + (Integer) rank.config().get("offset");
                  try (Communicator joined = Communicator.join()) {
                    return joined.rank()
                        + " of "
                        + joined.size()
                        + ": "
                        + joined.allReduce(Tensor.scalar(own), Reduction.SUM).item();
                  }
                });
    assertThat(results).containsExactly("0 of 2: 21.0", "1 of 2: 21.0");
  }

  @Test
  void aTrainerJoinsTheRanksAndShowsItsProgressOnce() {
    List<Integer> before = Affinity.allowed();
    String printed =
        Local.printedBy(
            () ->
                SparkLaunch.builder(SPARK)
                    .build()
                    .run(
                        rank -> {
                          rank.println("hello from " + rank.communicator().rank());
                          Trainer.builder()
                              .model(() -> new Linear(1, 2))
                              .loss(Losses.crossEntropy())
                              .build()
                              .fit(Datasets.of(new float[][] {{0}, {1}}, new int[] {0, 1}))
                              .close();
                          return null;
                        }));
    assertThat(printed)
        .containsOnlyOnce("hello from")
        .containsOnlyOnce("epoch 1/1")
        .contains("hello from 0", "2 ranks, this one with 1 replica of 1 thread on 1 core");
    assertThat(Affinity.allowed()).isEqualTo(before);
  }

  @Test
  void aRanksExceptionReachesTheDriverWithItsStack() {
    assertThatThrownBy(
            () ->
                SparkLaunch.builder(SPARK)
                    .build()
                    .run(
                        rank -> {
                          if (rank.communicator().rank() == 1) {
                            throw new IllegalStateException("planted");
                          }
                          Thread.sleep(600_000);
                          return true;
                        }))
        .isInstanceOf(LockstepException.class)
        .hasMessageStartingWith("rank 1 on ")
        .hasMessageContainingAll("IllegalStateException: planted", "SparkLaunchTest.java");
    assertThat(SparkLaunch.builder(SPARK).build().<Integer>run(rank -> rank.communicator().size()))
        .containsExactly(2, 2);
  }

  @Test
  void tooFewSlotsFailWithBothNumbers() {
    assertThatThrownBy(() -> SparkLaunch.builder(SPARK).workers(4).build().run(rank -> true))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("4 workers", "2 slots");
  }

  @Test
  void slotsThatAnotherJobHoldsAreNotAwaitedForEver() {
    JavaFutureAction<Void> other =
        JavaSparkContext.fromSparkContext(SPARK.sparkContext())
            .parallelize(List.of(1), 1)
            .foreachAsync(
                one -> {
                  while (!TaskContext.get().isInterrupted()) {
                    Thread.sleep(20);
                  }
                });
    try {
      assertThatThrownBy(
              () ->
                  SparkLaunch.builder(SPARK)
                      .startTimeout(Duration.ofSeconds(1))
                      .build()
                      .run(rank -> true))
          .hasMessageContaining("2 slots to be free at once");
    } finally {
      other.cancel(true);
    }
  }
}
