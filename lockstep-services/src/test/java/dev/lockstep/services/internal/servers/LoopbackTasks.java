package dev.lockstep.services.internal.servers;

import dev.lockstep.cluster.internal.EvalMethod;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.TfConfig;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Daemons;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.jobs.internal.training.Servers;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Trainer;
import dev.lockstep.train.internal.TrainerParts;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;

/** Starts the tasks of a synchronous job as threads: a chief, one more worker and two servers. */
final class LoopbackTasks {
  private static final String CONFIG =
      """
      {"cluster": {"chief": ["127.0.0.1:%d"], "worker": ["127.0.0.1:%d"],
                   "ps": ["127.0.0.1:%d", "127.0.0.1:%d"]},
       "task": {"type": "TYPE", "index": INDEX}}
      """;

  private final Servers servers = new FlightServers();
  private final Path folder;
  private final Dataset train;
  private final Dataset validation;
  private final String config;

  /** The tasks leave their token in {@code folder}. */
  LoopbackTasks(Path folder, Dataset train, Dataset validation) {
    this.folder = folder;
    this.train = train;
    this.validation = validation;
    try (ServerSocket chief = free();
        ServerSocket worker = free();
        ServerSocket first = free();
        ServerSocket second = free()) {
      config =
          CONFIG.formatted(
              chief.getLocalPort(),
              worker.getLocalPort(),
              first.getLocalPort(),
              second.getLocalPort());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** {@code reading} runs while the servers still hold the tables. */
  <T> CompletableFuture<T> chief(Trainer trainer, Duration stepTimeout, Function<Fit, T> reading) {
    return Daemons.supply(
        "chief",
        () -> {
          AtomicReference<T> result = new AtomicReference<>();
          servers.lead(
              setup("chief", 0, stepTimeout, Duration.ofMinutes(1)),
              CompletableFuture.completedFuture("{}"),
              training -> {
                try (Fit fit = training.apply(assignment(trainer))) {
                  result.set(reading.apply(fit));
                }
              });
          return result.get();
        });
  }

  CompletableFuture<Void> worker(Trainer trainer, Duration stepTimeout, Duration startTimeout) {
    return start(
        "worker",
        () ->
            servers.work(
                setup("worker", 0, stepTimeout, startTimeout), encoders -> assignment(trainer)));
  }

  CompletableFuture<Void> servers(Optimizer optimizer) {
    return CompletableFuture.allOf(server(0, optimizer), server(1, optimizer));
  }

  private CompletableFuture<Void> server(int index, Optimizer optimizer) {
    Duration patience = Duration.ofMinutes(1);
    return start(
        "ps",
        () -> servers.serve(setup("ps", index, patience, patience), encoders -> optimizer, null));
  }

  private Servers.Assignment assignment(Trainer trainer) {
    return new Servers.Assignment(TrainerParts.of(trainer, train, validation), Map.of());
  }

  private Servers.Setup setup(String type, int index, Duration stepTimeout, Duration startTimeout) {
    Variables variables =
        new Variables(
            Map.of(
                TfConfig.VARIABLE,
                config.replace("TYPE", type).replace("INDEX", "" + index),
                Variables.START_TIMEOUT,
                startTimeout.toSeconds() + "s"));
    return new Servers.Setup(
        Roles.assign(TfConfig.of(variables), index, EvalMethod.ALL),
        variables,
        folder,
        new ClusterSection("ps-sync", -1, stepTimeout),
        note -> {});
  }

  private static CompletableFuture<Void> start(String name, Runnable task) {
    return CompletableFuture.runAsync(task, work -> Daemons.start(name, work));
  }

  private static ServerSocket free() throws IOException {
    return new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
  }
}
