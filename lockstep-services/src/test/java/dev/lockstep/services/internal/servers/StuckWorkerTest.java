package dev.lockstep.services.internal.servers;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.TfConfig;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.internal.Daemons;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.jobs.internal.training.Servers;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.optim.Sgd;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.train.Trainer;
import dev.lockstep.train.internal.TrainerParts;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class StuckWorkerTest {
  private static final String CONFIG =
      """
      {"cluster": {"chief": ["127.0.0.1:%d"], "worker": ["127.0.0.1:%d"], "ps": ["127.0.0.1:%d"]},
       "task": {"type": "TYPE", "index": 0}}
      """;

  private static final Sgd SGD = Sgd.builder().learningRate(1).build();

  @TempDir Path folder;

  private static ServerSocket free() throws IOException {
    return new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
  }

  private Servers.Setup setup(String config, String type, int seconds) {
    Variables variables =
        new Variables(
            Map.of(
                TfConfig.VARIABLE,
                config.replace("TYPE", type),
                Variables.START_TIMEOUT,
                seconds + "s"));
    return new Servers.Setup(
        Roles.assign(TfConfig.of(variables), 0, EvalMethod.ALL),
        variables,
        folder,
        new ClusterSection("ps-sync", -1, Duration.ofSeconds(seconds)),
        note -> {});
  }

  private static Servers.Assignment assignment(Supplier<Module> model) {
    Dataset rows =
        Datasets.builder().input("x", Tensor.ones(4, 2)).label("y", Tensor.ones(4, 1)).build();
    Trainer trainer =
        Trainer.builder()
            .model(model)
            .optimizer(SGD)
            .loss(Losses.mse())
            .batchSize(4)
            .replicas(1)
            .build();
    return new Servers.Assignment(TrainerParts.of(trainer, rows, null), Map.of());
  }

  @Test
  void aWorkerThatIsStuckBuildingItsModelFailsTheJobWithItsStack() throws IOException {
    String config;
    try (ServerSocket chief = free();
        ServerSocket worker = free();
        ServerSocket server = free()) {
      config = CONFIG.formatted(chief.getLocalPort(), worker.getLocalPort(), server.getLocalPort());
    }
    Servers servers = new FlightServers();
    CompletableFuture<Module> never = new CompletableFuture<>();
    Runnable server = () -> servers.serve(setup(config, "ps", 60), SGD, null);
    Runnable worker =
        () -> servers.work(setup(config, "worker", 1), encoders -> assignment(never::join));
    try {
      assertThatThrownBy(
              () ->
                  servers.lead(
                      setup(config, "chief", 60),
                      CompletableFuture.completedFuture("{}"),
                      training -> {
                        var unusedServer =
                            CompletableFuture.runAsync(server, task -> Daemons.start("ps", task));
                        var unusedWorker =
                            CompletableFuture.runAsync(
                                worker, task -> Daemons.start("worker", task));
                        training.apply(assignment(() -> new Linear(2, 1))).close();
                      }))
          .hasMessageContainingAll("start: replica 0 has made no progress", "Future.join");
    } finally {
      never.cancel(true);
    }
  }
}
