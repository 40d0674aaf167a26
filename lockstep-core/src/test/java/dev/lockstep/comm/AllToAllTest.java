package dev.lockstep.comm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.Ranks;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Daemons;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;

/**
 * The all-to-all is made of Gloo's sends and receives, which end otherwise than its collectives.
 */
class AllToAllTest {
  @Test
  void itWaitsForALateRankBeyondTheTimeoutOfTheStart() {
    // A first start loads libtorch, which must not count against the short timeout.
    Ranks.run(2, world -> swap(world.group(), Tensor.ones(2)));
    List<Double> sums =
        Ranks.run(
            2,
            rank -> Map.of("LOCKSTEP_START_TIMEOUT", "2s"),
            world -> {
              Daemons.pause(Duration.ofMillis(2500L * world.rank()));
              return swap(world.group(), Tensor.ones(2));
            });
    assertThat(sums).containsExactly(2.0, 2.0);
  }

  /** The messages are so long that a failure mostly finds one on its way. */
  @RepeatedTest(4)
  void aFailureEndsTheWaitForAMessageThatHasComeInPart() {
    List<CompletableFuture<Boolean>> ranks =
        Ranks.outcomes(
            2,
            rank -> Map.of(),
            world -> {
              Group group = world.group();
              try (Tensor values = Tensor.zeros(32 << 20)) {
                swap(group, values);
                if (world.rank() == 1) {
                  CompletableFuture<Void> unused =
                      Daemons.run(
                          "failure",
                          () -> {
                            Daemons.pause(Duration.ofMillis(20));
                            throw group.raise(new ArithmeticException("planted"));
                          });
                }
                return group.guard(
                    () -> {
                      while (true) {
                        swap(group, values);
                      }
                    });
              }
            });
    assertThat(ranks)
        .allSatisfy(
            rank ->
                assertThatThrownBy(() -> Daemons.result(rank)).hasStackTraceContaining("planted"));
  }

  /**
   * Each of two ranks sends the other half of its values. Gives the sum of the first and last that
   * it then has.
   */
  private static double swap(Group group, Tensor values) {
    long[] halves = {values.numel() / 2, values.numel() / 2};
    try (Scope scope = Scope.open()) {
      Tensor all = group.call(() -> group.transport().allToAll(values, halves, halves));
      return all.select(0, 0).item() + all.select(0, all.numel() - 1).item();
    }
  }
}
