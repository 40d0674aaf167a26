package dev.lockstep.train;

import dev.lockstep.Ranks;
import dev.lockstep.internal.Daemons;
import dev.lockstep.tensor.Device;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Nested;

class CpuReducersTest {
  @Nested
  class OneProcess extends ReducerContract {
    @Override
    protected List<CompletableFuture<Scenario.Result>> run(Scenario scenario) {
      return List.of(
          Daemons.supply(
              "fit", () -> scenario.fit(trainer -> trainer.device(Device.CPU).replicas(3))));
    }
  }

  /** The ranks have different numbers of replicas, and send many buckets. */
  @Nested
  class SeveralRanks extends ReducerContract {
    @Override
    protected List<CompletableFuture<Scenario.Result>> run(Scenario scenario) {
      return Ranks.outcomes(
          3,
          rank -> Map.of("LOCKSTEP_HOST", "host" + rank / 2),
          world ->
              scenario.fit(
                  trainer ->
                      trainer
                          .device(Device.CPU)
                          .communicator(world)
                          .replicas(1 + world.rank() % 2)
                          .bucketBytes(64)));
    }
  }
}
