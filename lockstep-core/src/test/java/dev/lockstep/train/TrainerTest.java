package dev.lockstep.train;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.Reference;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.metrics.Metrics;
import dev.lockstep.model.Model;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.optim.Interval;
import dev.lockstep.optim.Schedule;
import dev.lockstep.optim.Schedules;
import dev.lockstep.tensor.Device;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ThreadContext;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TrainerTest {
  @TempDir Path folder;

  @Test
  void aRunFreesItsLastChangesToBuffers() {
    List<Tensor> sums = new ArrayList<>();
    try (Replicas replicas =
        Replicas.builder().model(() -> new BatchNorm(2)).device(Device.CPU).replicas(1).build()) {
      replicas.run(
          replica -> {
            ThreadContext context = ThreadContext.current();
            context.atEndOfStep =
                requireNonNull(context.atEndOfStep)
                    .andThen(change -> sums.add(((BufferUpdates.Update) change).sums()));
            replica.step(
                Losses.mse()
                    .apply(replica.model().forward(Tensor.randn(4, 2)), Tensor.zeros(4, 2)));
          });
    }

    assertThat(sums)
        .isNotEmpty()
        .allSatisfy(each -> assertThatThrownBy(each::sum).hasMessageContaining("was freed"));
  }

  @Test
  void itLearnsEvaluatesPredictsAndSaves() {
    Trainer trainer = Toy.classifier().metrics(Metrics.accuracy()).epochs(5).replicas(3).build();
    Dataset test = Toy.signs(31);
    try (Fit fit = trainer.fit(Toy.signs(200), test)) {
      assertThat(fit.history().epochs())
          .extracting(Report::step)
          .containsExactly(20L, 40L, 60L, 80L, 100L);
      assertThat(fit.history().last().metric("val_accuracy"))
          .isGreaterThan(0.9)
          .isEqualTo(trainer.evaluate(fit.model(), test).metric("accuracy"));
      fit.model().save(folder);
      Tensor x = test.read(LongStream.range(0, 31).toArray()).inputs().only();
      Reference.assertClose(
          "predictions",
          trainer.predict(fit.model(), Datasets.builder().input("x", x).build()).only(),
          Model.load(folder, Toy::network).predict(x));
      assertThatThrownBy(() -> fit.model().save(folder))
          .hasMessageContaining("already holds a model");
    }
  }

  @Test
  void validationsComeEveryFewStepsAndAtEachEpochsEndWithTheirOwnBatches() {
    Trainer trainer =
        Toy.classifier()
            .epochs(2)
            .stepsPerEpoch(5)
            .validateEvery(2)
            .validationBatchSize(4)
            .validationSteps(3)
            .build();
    try (Fit fit = trainer.fit(Toy.signs(15), Toy.signs(6))) {
      assertThat(fit.history().validations())
          .extracting(Report::step)
          .containsExactly(2L, 4L, 5L, 6L, 8L, 10L);
      assertThat(fit.history().validations()).extracting(Report::rows).containsOnly(4L + 2 + 4);
      assertThat(fit.history().epochs()).extracting(Report::rows).containsExactly(40L, 35L);
    }
  }

  @Test
  void earlyStoppingEndsTheRunAndKeepsTheBestWeights() {
    Dataset opposite =
        Toy.signs(40)
            .map(batch -> new Batch(batch.inputs(), batch.labels().map(y -> y.neg().add(1))));
    Trainer trainer =
        Toy.classifier().epochs(50).earlyStopping(EarlyStopping.on("val_loss", 2)).build();
    try (Fit fit = trainer.fit(Toy.signs(100), opposite)) {
      assertThat(fit.history().epochs()).hasSize(3);
      Report best = fit.history().best().orElseThrow();
      assertThat(best.epoch()).isEqualTo(1);
      assertThat(trainer.evaluate(fit.model(), opposite).metric("loss"))
          .isEqualTo(best.metric("val_loss"));
    }
  }

  @Test
  void listenersSeeEachEventOnceAndCanStopTheRun() {
    List<String> events = new ArrayList<>();
    Listener listener =
        new Listener() {
          @Override
          public void onStart(Training training) {
            events.add("start");
          }

          @Override
          public void afterStep(Training training, Report step) {
            events.add("rate " + step.metric("learning_rate"));
            if (step.step() == 3) {
              training.stop();
            }
          }

          @Override
          public void onLog(Training training, Report period) {
            events.add("log of " + period.rows());
          }

          @Override
          public void afterEpoch(Training training, Report epoch) {
            events.add("epoch of " + epoch.rows());
          }

          @Override
          public void onEnd(Training training, History history) {
            events.add("end");
          }
        };
    Schedule schedule =
        Schedules.warmup(2, Interval.STEP).times(Schedules.step(1, 0.25, Interval.EPOCH));
    Toy.weights(
        Toy.classifier().epochs(9).logEvery(2).schedule(schedule).listener(listener),
        Toy.signs(20));
    assertThat(events)
        .containsExactly(
            "start",
            "rate 0.25",
            "rate 0.5",
            "log of 20",
            "epoch of 20",
            "rate 0.125",
            "epoch of 10",
            "end");
  }

  @Test
  void frozenParametersStayAndAListenerFreezesForAllReplicas() {
    Supplier<Module> model =
        () -> {
          Module network = Toy.network();
          network.parameters().get("0.weight").frozen(true);
          return network;
        };
    List<Map<String, String>> steps = new ArrayList<>();
    Toy.weights(
        Toy.classifier()
            .model(model)
            .listener(
                Toy.afterStep(
                    (training, step) -> {
                      steps.add(Toy.bits(training.model().state()));
                      training.model().parameters().get("2.weight").frozen(true);
                    })),
        Toy.signs(20));
    assertThat(steps.get(1))
        .allSatisfy(
            (name, bits) ->
                assertThat(bits.equals(steps.get(0).get(name)))
                    .as(name)
                    .isEqualTo(name.endsWith("weight")));
  }

  private static final class Towers extends Module {
    final Linear kind = child("kind", new Linear(4, 2));
    final Linear size = child("size", new Linear(1, 1));

    @Override
    public Tensors forward(Tensors inputs) {
      return Tensors.of("kind", kind.forward(inputs.get("x")))
          .with("size", size.forward(inputs.get("z")));
    }
  }

  @Test
  void severalInputsAndOutputsEachHaveALossAndMetrics() {
    Dataset data =
        Toy.signs(100)
            .map(
                batch -> {
                  Tensor z = batch.inputs().only().narrow(1, 1, 1);
                  return new Batch(
                      batch.inputs().with("z", z),
                      Tensors.of("kind", batch.labels().only()).with("size", z.mul(3)));
                });
    Trainer trainer =
        Trainer.builder()
            .model(Towers::new)
            .optimizer(Toy.sgd(0.3))
            .batchSize(10)
            .epochs(5)
            .replicas(2)
            .loss("kind", Losses.crossEntropy())
            .loss("size", Losses.mse())
            .metrics("kind", Metrics.accuracy())
            .metrics("size", Metrics.rmse())
            .build();
    try (Fit fit = trainer.fit(data, data)) {
      Report last = fit.history().last();
      assertThat(last.metric("val_kind_accuracy")).isGreaterThan(0.9);
      assertThat(last.metric("val_size_rmse")).isLessThan(0.01);
      assertThat(last.metric("loss"))
          .isEqualTo(last.metric("loss_kind") + last.metric("loss_size"));
    }
  }

  private static Loss entropy(Module model, Batch batch) {
    return Losses.crossEntropy().apply(model.forward(batch.inputs().only()), batch.labels().only());
  }

  @Test
  void aCustomStepAndACustomLoopReachTheEagerTrainersWeights() {
    Dataset data = Toy.signs(31);
    Map<String, String> expected =
        Toy.bits(Toy.weights(Toy.classifier().epochs(2).eager(true), data));
    Trainer.Builder custom =
        Trainer.builder()
            .model(Toy::network)
            .step(TrainerTest::entropy)
            .optimizer(Toy.sgd(0.5))
            .batchSize(10)
            .replicas(2)
            .epochs(2);
    assertThat(Toy.bits(Toy.weights(custom, data))).isEqualTo(expected);

    try (Replicas replicas =
        Replicas.builder()
            .model(Toy::network)
            .optimizer(Toy.sgd(0.5))
            .batchSize(10)
            .replicas(2)
            .build()) {
      for (int epoch : new int[] {0, 1}) {
        replicas.run(
            replica -> {
              for (Batch batch : replica.batches(data, epoch)) {
                replica.step(batch.rows() == 0 ? Loss.none() : entropy(replica.model(), batch));
              }
              assertThat(replica.evaluate(data, Losses.crossEntropy(), Metrics.accuracy()).rows())
                  .isEqualTo(31);
            });
      }
      assertThat(Toy.bits(replicas.model().module().state())).isEqualTo(expected);
    }
  }

  @Test
  void aCustomValidationCombinesItsWorkers() {
    Validation count =
        (replica, data) -> {
          double rows = 0;
          for (Batch batch : replica.batches(data, 0)) {
            rows += batch.rows();
          }
          return Map.of(
              "count",
              replica.sum(rows)[0],
              "lists",
              (double) replica.allGather(new double[replica.worker()]).get(1).length);
        };
    try (Fit fit = Toy.classifier().validation(count).build().fit(Toy.signs(10), Toy.signs(23))) {
      assertThat(fit.history().last().metrics())
          .containsEntry("val_count", 23.0)
          .containsEntry("val_lists", 1.0);
    }
  }

  @Test
  void aStepFreesItsTensors() {
    try (Replicas replicas = Replicas.builder().model(Toy::network).replicas(1).build()) {
      replicas.run(
          replica -> {
            Tensor kept = Tensor.ones(1, 4).keep();
            Tensor output = replica.model().forward(kept);
            replica.step(Loss.mean(output));
            assertThatThrownBy(output::sum).hasMessageContaining("freed");
            assertThat(kept.sum().item()).isEqualTo(4);
          });
    }
  }

  @Test
  void aMisspeltMonitorFailsBeforeTraining() {
    Trainer trainer =
        Toy.classifier()
            .metrics(Metrics.accuracy())
            .earlyStopping(EarlyStopping.on("val_acuracy", 1))
            .listener(
                Toy.afterStep(
                    (training, step) -> {
                      throw new AssertionError("trained");
                    }))
            .build();
    assertThatThrownBy(() -> trainer.fit(Toy.signs(9), Toy.signs(9)))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("Did you mean \"val_accuracy\"?");
  }
}
