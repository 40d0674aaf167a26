package dev.lockstep.services.internal.servers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.TfConfig;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Daemons;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.jobs.internal.training.Servers;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HeartbeatClientTest {
  private static final String CONFIG =
      """
      {"cluster": {"chief": ["127.0.0.1:%d"], "worker": ["127.0.0.1:%d"]},
       "task": {"type": "%s", "index": 0}}
      """;

  @TempDir Path folder;

  private TaskContext task(String type, int chiefPort, int workerPort) {
    String config = CONFIG.formatted(chiefPort, workerPort, type);
    Variables variables =
        new Variables(Map.of(TfConfig.VARIABLE, config, Variables.HEARTBEAT_TIMEOUT, "2s"));
    Roles roles = Roles.assign(TfConfig.of(variables), 0, EvalMethod.ALL);
    ClusterSection cluster = new ClusterSection("ps-sync", -1, Duration.ofMinutes(1));
    return new TaskContext(new Servers.Setup(roles, variables, folder, cluster, note -> {}));
  }

  private static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  @Test
  void aWorkerWaitsLongerForAChiefThatHasNotStartedThanForOneThatIsSilent() throws IOException {
    int chiefPort = freePort();
    int workerPort = freePort();
    TaskContext worker = task("worker", chiefPort, workerPort);
    try (HeartbeatClient heartbeat = new HeartbeatClient(worker)) {
      CompletableFuture<byte[]> answer =
          Daemons.supply("worker", () -> heartbeat.chief().call("echo", new byte[] {7}));

      assertThat(Daemons.endsWithin(answer, worker.heartbeatPatience().plusSeconds(1))).isFalse();
      try (var chief =
          task("chief", chiefPort, workerPort).listen((name, body) -> body, () -> {})) {
        assertThat(Daemons.result(answer)).containsExactly(7);
      }
    }
  }
}
