package dev.lockstep.comm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.Ranks;
import dev.lockstep.internal.Daemons;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class RendezvousTest {
  private static CompletableFuture<Integer> join(int rank, int size, int port, String job) {
    Map<String, String> variables =
        Ranks.variables(rank, size, "LOCKSTEP_COORDINATOR", "127.0.0.1:" + port);
    variables.putAll(Map.of("LOCKSTEP_START_TIMEOUT", "2s", "LOCKSTEP_JOB_ID", job));
    return Daemons.supply(
        "test",
        () -> {
          try (Communicator world = Communicator.join(variables)) {
            return world.size();
          }
        });
  }

  private static ServerSocket listen() throws IOException {
    return new ServerSocket(0, 5, InetAddress.getLoopbackAddress());
  }

  private static int freePort() throws IOException {
    try (ServerSocket socket = listen()) {
      return socket.getLocalPort();
    }
  }

  @Test
  void aBusyPortIsNamed() throws IOException {
    try (ServerSocket taken = listen()) {
      assertThatThrownBy(join(0, 2, taken.getLocalPort(), "")::join)
          .hasMessageContainingAll("cannot listen", ":" + taken.getLocalPort(), "--coordinator");
    }
  }

  @Test
  void aRankThatNeverArrivesIsNamedToAll() throws IOException {
    int port = freePort();
    for (CompletableFuture<Integer> rank : List.of(join(0, 3, port, ""), join(2, 3, port, ""))) {
      assertThatThrownBy(rank::join).hasMessageContaining("rank 1 of 3 did not arrive");
    }
  }

  @Test
  void aRankNeverGoesOnAloneOrWithAnotherJob() throws IOException {
    int port = freePort();
    CompletableFuture<Integer> first = join(0, 2, port, "one");
    assertThatThrownBy(join(1, 2, port, "other")::join)
        .hasMessageContainingAll("could not reach rank 0", ":" + port);
    assertThatThrownBy(first::join).hasMessageContaining("rank 1 of 2 did not arrive");
  }

  @Test
  void twoProcessesOfOneRankAreRefused() throws IOException {
    int port = freePort();
    for (CompletableFuture<Integer> rank :
        List.of(join(0, 3, port, ""), join(1, 3, port, ""), join(1, 3, port, ""))) {
      assertThatThrownBy(rank::join).hasMessageContaining("two processes claim to be rank 1");
    }
  }

  @Test
  void aRankThatLeavesEarlyIsNamed() {
    assertThat(
            Ranks.failures(
                3,
                world -> {
                  if (world.rank() != 2) {
                    world.barrier();
                  }
                }))
        .allSatisfy(
            thrown ->
                assertThat(thrown).hasMessageContaining("rank 2 on here has finished, while"));
  }

  @Test
  void aCallThatWaitsTooLongNamesTheRankThatIsAbsent() {
    CompletableFuture<Boolean> failed = new CompletableFuture<>();
    assertThat(
            Ranks.failures(
                3,
                world -> {
                  world.setTimeout(Duration.ofMillis(200));
                  try {
                    Daemons.endsWithin(failed, Duration.ofSeconds(world.rank() == 1 ? 60 : 0));
                    world.barrier();
                  } finally {
                    failed.complete(true);
                  }
                }))
        .allSatisfy(
            thrown ->
                assertThat(thrown).hasMessageContaining("has waited 0.2 s for rank 1 on here"));
  }
}
