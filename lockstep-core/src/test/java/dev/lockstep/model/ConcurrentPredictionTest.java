package dev.lockstep.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.data.Datasets;
import dev.lockstep.internal.Daemons;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.Sequential;
import dev.lockstep.optim.Sgd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Trainer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Phaser;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ConcurrentPredictionTest {
  private static final int THREADS = 4;

  @TempDir Path folder;

  /** Multiplies by its weight. Its result is a tensor that it uses again in every call. */
  private static final class Stateful extends Module {
    private final Parameter weight = parameter("weight", Parameter.constant(2, 1));
    private final Tensor result = Tensor.zeros(1, 1).keep();
    private final Runnable midway;

    Stateful(Runnable midway) {
      this.midway = midway;
    }

    @Override
    public Tensor forward(Tensor input) {
      if (isTraining()) {
        return input.mul(weight.tensor());
      }
      result.copyFrom(input.mul(weight.tensor()));
      midway.run();
      return result;
    }
  }

  /** Returns only once so many threads are in it together. */
  private static Runnable meeting(int threads) {
    Phaser phaser = new Phaser(threads);
    return () -> {
      try {
        phaser.awaitAdvanceInterruptibly(phaser.arrive(), 1, TimeUnit.MINUTES);
      } catch (InterruptedException | TimeoutException e) {
        throw new IllegalStateException(e);
      }
    };
  }

  private static double predict(Model model, float input) {
    try (Scope scope = Scope.open()) {
      return model.predict(Tensor.of(new float[] {input}, 1, 1)).item();
    }
  }

  private static void assertEachThreadGetsItsOwn(Model model, double weight, int calls) {
    List<CompletableFuture<List<Double>>> answers =
        IntStream.range(0, THREADS)
            .mapToObj(
                thread ->
                    Daemons.supply(
                        "caller",
                        () -> Stream.generate(() -> predict(model, thread)).limit(calls).toList()))
            .toList();
    for (int thread = 0; thread < THREADS; thread++) {
      assertThat(Daemons.result(answers.get(thread))).containsOnly(weight * thread);
    }
  }

  @Test
  void aLoadedModelPredictsInParallelAndFollowsItsWeights() {
    Runnable all = meeting(THREADS);
    Model.of(new Stateful(all), Map.of()).save(folder);
    try (Model model = Model.load(folder, () -> new Stateful(all))) {
      assertEachThreadGetsItsOwn(model, 2, 2);
      model.module().parameters().get("weight").set(Tensor.ones(1));
      assertEachThreadGetsItsOwn(model, 1, 1);
    }
  }

  @Test
  void aFittedModelPredictsInParallel() {
    Runnable all = meeting(THREADS);
    Trainer trainer =
        Trainer.builder()
            .model(() -> new Stateful(all))
            .loss(Losses.mse())
            .optimizer(Sgd.builder().learningRate(0.5).build())
            .build();
    try (Fit fit = trainer.fit(Datasets.of(new float[][] {{1}}, new float[] {3}))) {
      assertEachThreadGetsItsOwn(fit.model(), 3, 2);
    }
  }

  @Test
  void callersTakeTurnsWhereThereIsNoSecondModule() {
    Module only = new Stateful(Thread::yield);
    Model model = Model.of(only, Map.of());
    model.save(folder);
    assertEachThreadGetsItsOwn(model, 2, 200);
    assertEachThreadGetsItsOwn(Model.load(folder, () -> only), 2, 200);
  }

  @Test
  void closingLetsAPredictionUnderWayFinish() {
    Runnable both = meeting(2);
    Module waits =
        new Stateful(
            () -> {
              both.run();
              both.run();
            });
    Module second = new Stateful(() -> {});
    Model model = Model.of(Sequential.of(waits, second), Map.of());
    CompletableFuture<Double> answer = Daemons.supply("caller", () -> predict(model, 1));
    both.run();
    model.close();
    both.run();
    assertThat(Daemons.result(answer)).isEqualTo(4);
    assertThatThrownBy(() -> predict(model, 1)).hasMessage("this model is closed");
    assertThatThrownBy(second::state).hasMessageContaining("freed");
  }
}
