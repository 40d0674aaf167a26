package dev.lockstep.services.internal.servers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.internal.Daemons;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.optim.Sgd;
import dev.lockstep.tensor.Device;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.train.Fit;
import dev.lockstep.train.ReducerContract;
import dev.lockstep.train.Scenario;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The chief has one replica and the other worker two. */
class SynchronousServersTest extends ReducerContract {
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  @TempDir Path shared;

  @Override
  protected List<CompletableFuture<Scenario.Result>> run(Scenario scenario) {
    LoopbackTasks tasks = new LoopbackTasks(shared, scenario.train(), scenario.validation());
    Duration timeout = scenario.stepTimeout();
    CompletableFuture<Scenario.Result> chief =
        tasks.chief(
            scenario.trainer().device(Device.CPU).replicas(1).build(), timeout, this::saved);
    CompletableFuture<Void> worker =
        tasks.worker(scenario.trainer().device(Device.CPU).replicas(2).build(), timeout, PATIENCE);
    CompletableFuture<Void> servers = tasks.servers(scenario.optimizer());

    assertThat(Daemons.endsWithin(CompletableFuture.allOf(chief, worker, servers), PATIENCE))
        .as("all tasks ended")
        .isTrue();
    assertThat(List.of(worker, servers))
        .as("the other tasks end as the chief does")
        .allMatch(task -> task.isCompletedExceptionally() == chief.isCompletedExceptionally());
    return List.of(chief);
  }

  /** Only a saved model has the servers' tables. */
  private Scenario.Result saved(Fit fit) {
    Path model = shared.resolve("model");
    fit.model().overwrite(model);
    return new Scenario.Result(
        Safetensors.read(model.resolve("model.safetensors")).map(tensor -> tensor.copy().keep()),
        fit.history());
  }

  @Test
  void aWorkerThatIsStuckBuildingItsModelFailsTheJobWithItsStack() {
    Dataset rows =
        Datasets.builder().input("x", Tensor.ones(4, 2)).label("y", Tensor.ones(4, 1)).build();
    Sgd sgd = Sgd.builder().learningRate(1).build();
    Trainer.Builder trainer =
        Trainer.builder().optimizer(sgd).loss(Losses.mse()).batchSize(4).replicas(1);
    LoopbackTasks tasks = new LoopbackTasks(shared, rows, rows);
    CompletableFuture<Module> never = new CompletableFuture<>();
    Duration brief = Duration.ofSeconds(2);
    try {
      CompletableFuture<?> chief =
          tasks.chief(trainer.model(() -> new Linear(2, 1)).build(), PATIENCE, Fit::history);
      var unusedServers = tasks.servers(sgd);
      var unusedWorker =
          tasks.worker(trainer.model(never::join).build(), Duration.ofSeconds(1), brief);

      assertThatThrownBy(() -> Daemons.result(chief))
          .hasMessageContainingAll("start: replica 0 has made no progress", "Future.join");
    } finally {
      never.cancel(true);
    }
  }
}
