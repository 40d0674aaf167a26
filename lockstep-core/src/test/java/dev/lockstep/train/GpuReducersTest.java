package dev.lockstep.train;

import dev.lockstep.Ranks;
import dev.lockstep.internal.Daemons;
import dev.lockstep.tensor.Device;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Nested;

class GpuReducersTest extends OnGpus {
  abstract static class GpuContract extends ReducerContract {
    @Override
    protected boolean repeatsItsBits() {
      return isSimulated();
    }

    static List<CompletableFuture<Scenario.Result>> inOneProcess(Scenario scenario, int replicas) {
      return List.of(
          Daemons.supply(
              "fit",
              () -> scenario.fit(trainer -> trainer.device(Device.CUDA).replicas(replicas))));
    }
  }

  @Nested
  class OneReplica extends GpuContract {
    @Override
    protected List<CompletableFuture<Scenario.Result>> run(Scenario scenario) {
      return inOneProcess(scenario, 1);
    }
  }

  /** With two cards they sum through NCCL. */
  @Nested
  class TwoReplicas extends GpuContract {
    @Override
    protected List<CompletableFuture<Scenario.Result>> run(Scenario scenario) {
      return inOneProcess(scenario, 2);
    }
  }

  /** Four workers share the cards, and so sum through the host. */
  @Nested
  class TwoRanks extends GpuContract {
    @Override
    protected List<CompletableFuture<Scenario.Result>> run(Scenario scenario) {
      return Ranks.outcomes(
          2,
          rank -> Map.of(),
          world ->
              scenario.fit(trainer -> trainer.device(Device.CUDA).communicator(world).replicas(2)));
    }
  }
}
