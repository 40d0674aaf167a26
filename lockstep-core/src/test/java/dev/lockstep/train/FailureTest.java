package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Tensor;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FailureTest {
  private static Replicas replicas(int count) {
    return Replicas.builder().model(Toy::network).replicas(count).build();
  }

  private static Loss anyLoss(Replica replica) {
    return Loss.mean(replica.model().forward(Tensor.ones(1, 4)));
  }

  @AfterEach
  void noReplicaIsLeftRunning() throws InterruptedException {
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread.getName().startsWith("lockstep-replica")) {
        thread.join(10_000);
        assertThat(thread.isAlive()).as(thread.getName()).isFalse();
      }
    }
  }

  @Test
  void anExceptionInOneReplicaStopsAllAndIsReportedOnce() {
    RuntimeException cause = new IllegalStateException("boom");
    try (Replicas replicas = replicas(3)) {
      assertThatThrownBy(
              () ->
                  replicas.run(
                      replica -> {
                        while (replica.worker() != 1 || replica.steps() < 2) {
                          replica.step(anyLoss(replica));
                        }
                        throw cause;
                      }))
          .hasMessage("step 3: replica 1 failed: java.lang.IllegalStateException: boom")
          .hasNoSuppressedExceptions()
          .cause()
          .isSameAs(cause);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"the loss is NaN", "its gradient is not finite"})
  void aNumberThatIsNotFiniteNamesTheStepAndNeverReachesTheWeights(String problem) {
    AtomicReference<Map<String, String>> before = new AtomicReference<>();
    try (Replicas replicas = replicas(2)) {
      assertThatThrownBy(
              () ->
                  replicas.run(
                      replica -> {
                        replica.step(anyLoss(replica));
                        before.set(Toy.bits(replica.model().state()));
                        Tensor zero = anyLoss(replica).value().mul(0);
                        replica.step(
                            replica.worker() == 0
                                ? anyLoss(replica)
                                : Loss.mean(problem.contains("NaN") ? zero.div(0) : zero.sqrt()));
                      }))
          .hasMessageStartingWith("step 2: ")
          .hasMessageContaining(problem);
      assertThat(Toy.bits(replicas.model().module().state())).isEqualTo(before.get());
    }
  }

  @Test
  void replicasThatDivergeAreToldSo() {
    try (Replicas replicas = replicas(2)) {
      assertThatThrownBy(
              () ->
                  replicas.run(
                      replica ->
                          IntStream.rangeClosed(0, replica.worker())
                              .forEach(step -> replica.step(anyLoss(replica)))))
          .hasMessageContaining("replica 1 called step, but replica 0 has returned");
      assertThatThrownBy(() -> replicas.run(replica -> replica.sum(new double[replica.worker()])))
          .hasMessageContainingAll("sum of 0 values", "sum of 1 values");
    }
  }

  @Test
  void aStuckReplicaMeetsTheDeadlineAndIsNamedWithItsStack() {
    try (Replicas replicas =
        Replicas.builder()
            .model(Toy::network)
            .replicas(2)
            .stepTimeout(Duration.ofSeconds(1))
            .build()) {
      assertThatThrownBy(
              () ->
                  replicas.run(
                      replica -> {
                        while (replica.worker() == 1 && !Thread.currentThread().isInterrupted()) {
                          LockSupport.park();
                        }
                        replica.barrier();
                      }))
          .hasMessageContainingAll(
              "step 1: replica 1 has made no progress", "cluster.step_timeout", "FailureTest");
    }
  }

  /**
   * As a Scala object or a line in a shell does, it trains while its class is being initialised.
   */
  private static final class Initialiser {
    static final int WEIGHTS =
        Toy.weights(Toy.classifier().model(() -> new Linear(4, 2)), Toy.signs(10)).asMap().size();
  }

  @Test
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void aClassMayTrainInItsInitialiser() {
    assertThat(Initialiser.WEIGHTS).isEqualTo(2);
  }

  @Test
  void aFailingDatasetIsTheCauseThoughItIsReadAhead() {
    RuntimeException cause = new IllegalArgumentException("row 25 is unreadable");
    Dataset good = Toy.signs(40);
    Dataset bad =
        Datasets.ofBatches(
            40,
            rows -> {
              if (rows[0] == 25) {
                throw cause;
              }
              return good.read(rows);
            });
    assertThatThrownBy(() -> Toy.classifier().shuffle(false).build().fit(bad))
        .hasMessageStartingWith("step 3: replica 1")
        .cause()
        .isSameAs(cause);
  }

  @Test
  void aSupplierThatDoesNotBuildTheSameModelAnewIsRefused() {
    Module only = Toy.network();
    assertThatThrownBy(() -> Toy.classifier().model(() -> only).build().fit(Toy.signs(9)))
        .hasMessageContaining("the same module twice");
    AtomicInteger width = new AtomicInteger(2);
    assertThatThrownBy(
            () ->
                Toy.classifier()
                    .model(() -> new Linear(4, width.getAndIncrement(), false))
                    .build()
                    .fit(Toy.signs(9)))
        .hasMessageContaining("weight[3, 4] in place of weight[2, 4]");
  }
}
