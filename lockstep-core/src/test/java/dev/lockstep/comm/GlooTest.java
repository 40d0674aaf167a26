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
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * How Gloo's waits end. The all-to-all is made of its sends and receives, and the rest are its own.
 */
class GlooTest {
  @Test
  void anAllToAllWaitsForALateRankBeyondTheTimeoutOfTheStart() {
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
  @ParameterizedTest
  @ValueSource(
      strings = {
        "allToAll",
        "allToAll",
        "allToAll",
        "broadcast",
        "broadcast",
        "broadcast",
        "allReduce"
      })
  void aFailureEndsTheWaitForAMessageThatHasComeInPart(String operation) {
    BiConsumer<Group, Tensor> send =
        switch (operation) {
          case "allToAll" -> GlooTest::swap;
          case "broadcast" -> (group, values) -> group.overwrite(List.of(values), 0);
          default -> Group::sum;
        };
    List<CompletableFuture<Boolean>> ranks =
        Ranks.outcomes(
            2,
            rank -> Map.of("LOCKSTEP_SHARED_MEMORY", "0"),
            world -> {
              Group group = world.group();
              try (Tensor values = Tensor.zeros(32 << 20)) {
                send.accept(group, values);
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
                        send.accept(group, values);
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
