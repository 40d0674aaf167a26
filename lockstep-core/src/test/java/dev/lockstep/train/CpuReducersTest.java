package dev.lockstep.train;

import dev.lockstep.Ranks;
import dev.lockstep.internal.Daemons;
import dev.lockstep.strategy.Compression;
import dev.lockstep.tensor.Device;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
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

  @Nested
  class Sharded extends ReducerContract {
    @Override
    protected List<CompletableFuture<Scenario.Result>> run(Scenario scenario) {
      return onTwoHosts(scenario, trainer -> trainer.shardOptimizer(true));
    }
  }

  @Nested
  class LowRank extends ReducerContract {
    @Override
    protected List<CompletableFuture<Scenario.Result>> run(Scenario scenario) {
      return onTwoHosts(scenario, this::withMethod);
    }

    /** The test models' matrices are too thin for a higher rank. */
    @Override
    protected Trainer.Builder withMethod(Trainer.Builder trainer) {
      return trainer.compression(Compression.POWERSGD).powerSgdRank(1);
    }

    @Override
    protected boolean isExact() {
      return false;
    }
  }

  private static List<CompletableFuture<Scenario.Result>> onTwoHosts(
      Scenario scenario, UnaryOperator<Trainer.Builder> settings) {
    return Ranks.outcomes(
        2,
        rank -> Map.of("LOCKSTEP_HOST", "host" + rank),
        world ->
            scenario.fit(
                trainer ->
                    settings
                        .apply(trainer)
                        .device(Device.CPU)
                        .communicator(world)
                        .replicas(2)
                        .bucketBytes(64)));
  }
}
