package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.Ranks;
import dev.lockstep.StoppedException;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.model.Model;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Sequential;
import dev.lockstep.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ModesTest {
  private static final Dataset TRAIN = Toy.signs(40);
  private static final Dataset VALIDATION = Toy.signs(12);

  @TempDir Path folder;

  private static Module twoNorms() {
    return Sequential.of(new BatchNorm(4), new Linear(4, 3), new BatchNorm(3), new Linear(3, 2));
  }

  private static Module fixFirstNorm(Module model) {
    model.modules().get("0").setTraining(false);
    return model;
  }

  /** Takes 8 steps, and validates after every other. */
  private static Trainer.Builder trainer() {
    return Toy.classifier().model(ModesTest::twoNorms).epochs(2).validateEvery(2);
  }

  /** How many steps each batch norm has trained on. */
  private static List<Double> tracked(Module model) {
    return Stream.of("0", "2")
        .map(name -> model.state().get(name + ".num_batches_tracked").item())
        .toList();
  }

  private static List<Double> tracked(Trainer.Builder trainer) {
    try (Fit fit = trainer.build().fit(TRAIN, VALIDATION)) {
      assertThat(fit.model().module().modules().values()).noneMatch(Module::isTraining);
      return tracked(fit.model().module());
    }
  }

  private static Listener after(long step, Consumer<Training> action) {
    return Toy.afterStep(
        (training, report) -> {
          if (report.step() == step) {
            action.accept(training);
          }
        });
  }

  @Test
  void aModeFromTheSupplierStaysOnEveryRank() {
    assertThat(
            Ranks.run(
                2,
                world ->
                    tracked(trainer().model(() -> fixFirstNorm(twoNorms())).communicator(world))))
        .containsOnly(List.of(0.0, 8.0));
  }

  @Test
  void aModeFromAListenerStaysOnEveryReplicaUntilItSwitchesBack() {
    Trainer.Builder trainer =
        trainer()
            .listener(after(1, training -> fixFirstNorm(training.model())))
            .listener(after(6, training -> training.model().setTraining(true)));
    assertThat(tracked(trainer)).containsExactly(3.0, 8.0);
  }

  @Test
  void aModeFromAListenerSurvivesAResume() {
    Trainer.Builder trainer =
        trainer()
            .checkpoints(Checkpoints.in(folder).resume(true))
            .listener(after(1, training -> fixFirstNorm(training.model())))
            .listener(after(3, Training::suspend));
    assertThatThrownBy(() -> tracked(trainer)).isInstanceOf(StoppedException.class);
    assertThat(tracked(trainer)).containsExactly(1.0, 8.0);
  }

  @Test
  void modesSurviveEvaluationsAndPredictionsBetweenTheRunsOfOnesOwnLoop() {
    try (Replicas replicas =
        Replicas.builder()
            .model(() -> fixFirstNorm(twoNorms()))
            .batchSize(10)
            .replicas(2)
            .build()) {
      for (int run = 0; run < 2; run++) {
        replicas.run(
            replica -> {
              for (Batch batch : replica.batches(TRAIN, 0)) {
                replica.step(
                    batch,
                    rows ->
                        Losses.crossEntropy()
                            .apply(
                                replica.model().forward(rows.inputs().only()),
                                rows.labels().only()));
                replica.evaluate(VALIDATION, Losses.crossEntropy());
              }
            });
        replicas.model().predict(Tensor.randn(5, 4));
      }
      assertThat(tracked(replicas.model().module())).containsExactly(0.0, 8.0);
    }
  }

  @Test
  void aCustomValidationStaysInEvaluationModeAfterItCallsEvaluate() {
    Validation scoresAndLooks =
        (replica, data) -> {
          replica.evaluate(data, Losses.crossEntropy());
          assertThat(replica.model().modules().values()).noneMatch(Module::isTraining);
          return Map.of("loss", 0.0);
        };
    assertThat(tracked(trainer().validation(scoresAndLooks))).containsExactly(8.0, 8.0);
  }

  @Test
  void aModuleThatOnlyLockstepPutInEvaluationModeTrainsAgain() {
    Model.of(twoNorms(), Map.of()).save(folder);
    Trainer.Builder trainer =
        trainer()
            .model(() -> Model.load(folder, ModesTest::twoNorms).module())
            .listener(after(3, training -> Model.of(training.model(), Map.of())));
    assertThat(tracked(trainer)).containsExactly(8.0, 8.0);
  }

  @Test
  void aWholeModelThatIsLeftInEvaluationModeStaysThereWithOneWarning() {
    List<String> notices = new ArrayList<>();
    Trainer.Builder trainer =
        trainer()
            .listener(after(1, training -> training.model().setTraining(false)))
            .listener(Toy.noticing(notices));
    assertThat(tracked(trainer)).containsExactly(1.0, 1.0);
    assertThat(notices).singleElement().asString().contains("warning: step 2", "evaluation mode");
  }
}
