package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class SharedMemoryTest {
  /** Counts what replicas allocate and update. The system test measures the process itself. */
  @Test
  void fourReplicasHoldOneCopyOfTheWeightsAndOptimizerState() {
    AtomicInteger initialised = new AtomicInteger();
    AtomicLong updated = new AtomicLong();
    Optimizer counting =
        new Optimizer() {
          @Override
          public double learningRate() {
            return 1;
          }

          @Override
          public Map<String, Double> initialState() {
            return Map.of("visits", 0.0);
          }

          @Override
          public void update(
              Tensor weights, Tensor gradient, Tensors state, long step, double rate) {
            updated.addAndGet(state.only().numel());
            weights.copyFrom(state.only().addInPlace(weights.onesLike(), 1));
          }
        };
    Supplier<Module> model =
        () ->
            new Linear(
                new Parameter(weights -> weights.fill(initialised.incrementAndGet()), 64, 4), null);
    try (Replicas replicas =
        Replicas.builder().model(model).optimizer(counting).replicas(4).build()) {
      replicas.run(
          replica -> {
            for (int step = 1; step <= 3; step++) {
              replica.step(Loss.mean(replica.model().forward(Tensor.ones(1, 4))));
              assertThat(replica.model().state().only().toFloatArray()).containsOnly((float) step);
            }
          });
    }
    assertThat(initialised).hasValue(1);
    assertThat(updated).hasValue(3 * 64 * 4);
  }
}
