package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.lockstep.Reference;
import dev.lockstep.StoppedException;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.internal.Daemons;
import dev.lockstep.model.Model;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Dropout;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.GELU;
import dev.lockstep.nn.LayerNorm;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Output;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.ReLU;
import dev.lockstep.nn.Sequential;
import dev.lockstep.nn.Tanh;
import dev.lockstep.optim.Adagrad;
import dev.lockstep.optim.Adam;
import dev.lockstep.optim.AdamW;
import dev.lockstep.optim.Interval;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.ParameterGroup;
import dev.lockstep.optim.RmsProp;
import dev.lockstep.optim.Schedules;
import dev.lockstep.optim.Sgd;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Device;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.train.Scenario.Result;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What every way of turning gradients into an update must do. A subclass supplies the layout, and
 * the oracle is one worker on the CPU. A new setting of the trainer needs one test here, which
 * gives {@link #assertSameAsOneWorker} a scenario with that setting.
 */
public abstract class ReducerContract {
  private static final double TOLERANCE = 2e-5;

  private final Scenario standard = Scenario.standard();

  @TempDir protected Path folder;

  /** Runs the scenario until all its processes have ended. Gives those that call {@code fit}. */
  protected abstract List<CompletableFuture<Result>> run(Scenario scenario);

  /** Whether the same scenario gives the same bits again. */
  protected boolean repeatsItsBits() {
    return true;
  }

  /** Adds what this layout does to the training itself, which the oracle must then do too. */
  protected Trainer.Builder withMethod(Trainer.Builder trainer) {
    return trainer;
  }

  /** Whether the update follows the exact gradient, as PyTorch's does. */
  protected boolean isExact() {
    return true;
  }

  static Stream<Optimizer> optimizers() {
    return Stream.of(
        Sgd.builder().learningRate(0.05).momentum(0.9).weightDecay(0.01).build(),
        Adam.builder().eps(1e-4).build(),
        Adagrad.builder().eps(1e-3).build(),
        RmsProp.builder().learningRate(1e-3).eps(1e-3).build());
  }

  @ParameterizedTest
  @MethodSource("optimizers")
  void denseWeightsAndTablesAreThoseOfOneWorker(Optimizer optimizer) {
    assertSameAsOneWorker(standard.withOptimizer(optimizer));
  }

  @Test
  void microBatchesAddUpToTheWholeBatch() {
    Scenario clipped = standard.with(trainer -> trainer.clipNorm(1));
    assertClose(fit(clipped.with(trainer -> trainer.accumulation(2))), alone(clipped));
  }

  @Test
  void aScheduleGivesEachStepItsRate() {
    assertSameAsOneWorker(
        standard.with(trainer -> trainer.schedule(Schedules.warmup(7, Interval.STEP))));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void eachTermOfALossIsWeightedOverAllWorkers(int accumulation) {
    Scenario twoTerms =
        new Scenario(
            trainer ->
                trainer
                    .model(Toy::network)
                    .batchSize(10)
                    .step(
                        (model, batch) -> {
                          Tensor output = model.forward(batch.inputs().only());
                          return Losses.crossEntropy()
                              .classWeights(1, 4)
                              .apply(output, batch.labels().only())
                              .named("fit")
                              .plus(Loss.mean(output.square()).named("size"));
                        }),
            Toy.sgd(0.3),
            standard.stepTimeout(),
            standard.train(),
            standard.validation());
    assertClose(fit(twoTerms.with(trainer -> trainer.accumulation(accumulation))), alone(twoTerms));
  }

  @Test
  void theNormOfTheWholeGradientIsClippedAndIsReportedAsItWas() {
    Scenario oneStep =
        standard.withOptimizer(Toy.sgd(1)).with(trainer -> trainer.epochs(1).stepsPerEpoch(1));
    Tensors first = alone(oneStep.withOptimizer(Toy.sgd(0))).state();
    double norm = distance(alone(oneStep).state(), first);
    List<Double> reported = new CopyOnWriteArrayList<>();
    Listener meter = Toy.afterStep((training, step) -> reported.add(step.metric("gradient_norm")));

    Result clipped = fit(oneStep.with(trainer -> trainer.clipNorm(norm / 4).listener(meter)));
    Result within = fit(oneStep.with(trainer -> trainer.clipNorm(norm * 2).listener(meter)));

    assertThat(distance(clipped.state(), first) / norm).isCloseTo(0.25, within(1e-4));
    assertThat(distance(within.state(), first) / norm).isCloseTo(1, within(1e-4));
    assertThat(reported)
        .isNotEmpty()
        .allSatisfy(each -> assertThat(each / norm).isCloseTo(1, within(1e-4)));
  }

  /** Head A sees only the rows whose label is 1, and head B and the table none. */
  private static final class Heads extends Module {
    final Linear always = child("always", new Linear(4, 1));
    final Linear a = child("a", new Linear(4, 1));

    Heads() {
      child("b", new Linear(4, 40));
      child("table", Embedding.sparse(5, 2));
    }

    @Override
    public Output forward(Tensors inputs, Tensors labels) {
      Tensor x = inputs.only();
      Loss loss = Loss.mean(always.forward(x).square()).named("always");
      Tensor chosen = Tensor.arange(x.size(0)).maskedSelect(labels.only().eq(1));
      return Output.of(
          Tensors.none(),
          chosen.numel() == 0
              ? loss
              : loss.plus(Loss.mean(a.forward(x.indexSelect(0, chosen)).square()).named("a")));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aHeadThatNoWorkerUsesStaysBitForBitAndOneThatOneUsesLearns(int accumulation) {
    Tensor.manualSeed(0);
    Dataset data =
        Toy.of(Tensor.randn(12, 4), Tensor.of(new long[] {1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}));
    Scenario heads =
        new Scenario(
            trainer -> trainer.model(Heads::new).batchSize(4).epochs(2).shuffle(false),
            AdamW.builder().learningRate(0.1).weightDecay(0.5).build(),
            standard.stepTimeout(),
            data,
            data);
    Map<String, String> first = Toy.bits(alone(heads.withOptimizer(Toy.sgd(0))).state());

    Result found = fit(heads.with(trainer -> trainer.accumulation(accumulation)));

    assertClose(found, alone(heads));
    assertThat(Toy.bits(found.state()))
        .allSatisfy(
            (name, bits) ->
                assertThat(bits.equals(first.get(name))).as(name).isEqualTo(!name.startsWith("a")));
  }

  @Test
  void aBufferGetsTheSumsOfAllWorkersAndMicroBatchesOnce() {
    assertThat(fit(standard.with(trainer -> trainer.accumulation(3))).state().get("rows").item())
        .isEqualTo(2 * 41);
  }

  /** The workers' slices of the first batch lie far apart, and the second batch has one row. */
  @Test
  void batchNormsStatisticsCoverAllWorkers() {
    Tensor.manualSeed(0);
    Dataset data =
        Toy.of(
            Tensor.cat(List.of(Tensor.randn(12, 4), Tensor.randn(13, 4).add(10)), 0),
            Tensor.randint(0, 2, 25));
    Scenario normalised =
        standard
            .withData(data, data)
            .with(
                trainer -> trainer.model(ReducerContract::normalised).batchSize(24).shuffle(false));

    Tensors found = fit(normalised).state();

    Tensors expected = alone(normalised).state();
    for (String name : List.of("0.running_mean", "0.running_var", "0.num_batches_tracked")) {
      assertThat(found.get(name).toDoubleArray())
          .as(name)
          .containsExactly(expected.get(name).toDoubleArray(), within(TOLERANCE));
    }
  }

  /**
   * Keeps views of the weights and optimizer state that are updated, wherever those lie, and of the
   * model's buffers. So they can be read once a run has failed.
   */
  private static final class MemoryProbe implements Optimizer, Listener {
    private final Optimizer adam = Adam.builder().learningRate(0.1).build();
    private final List<Tensor> views = new CopyOnWriteArrayList<>();

    @Override
    public double learningRate() {
      return adam.learningRate();
    }

    @Override
    public Map<String, Double> initialState() {
      return adam.initialState();
    }

    @Override
    public void update(Tensor weights, Tensor gradient, Tensors state, long step, double rate) {
      if (step == 1) {
        watch(weights);
        state.asMap().values().forEach(this::watch);
      }
      adam.update(weights, gradient, state, step, rate);
    }

    @Override
    public void onStart(Training training) {
      training.model().buffers().values().forEach(buffer -> watch(buffer.tensor()));
    }

    private void watch(Tensor tensor) {
      views.add(tensor.detach().keep());
    }

    Scenario in(Scenario scenario) {
      return scenario.withOptimizer(this).with(trainer -> trainer.listener(this));
    }

    List<String> contents() {
      return views.stream().map(view -> HexFormat.of().formatHex(view.toBytes())).sorted().toList();
    }
  }

  /** The loss takes the root of a floor, which is 1 in all rows but one of the third batch. */
  @ParameterizedTest
  @CsvSource({"-1, the loss is NaN", "0, its gradient is not finite"})
  void aStepThatIsNotFiniteIsNamedAndChangesNothing(double floor, String problem) {
    Tensor.manualSeed(0);
    Tensor floors = Tensor.ones(60);
    floors.select(0, 35).fill(floor);
    Dataset data = Datasets.builder().input("x", Tensor.randn(60, 4)).label("y", floors).build();
    Scenario poisoned =
        new Scenario(
            trainer ->
                trainer
                    .model(ReducerContract::normalised)
                    .step(
                        (model, batch) -> {
                          Tensor output = model.forward(batch.inputs().only()).select(1, 0);
                          return Loss.mean(
                              output.square().add(output.mul(0).add(batch.labels().only()).sqrt()));
                        })
                    .batchSize(12)
                    .shuffle(false),
            standard.optimizer(),
            standard.stepTimeout(),
            data,
            data.slice(0, 12));
    MemoryProbe broken = new MemoryProbe();
    MemoryProbe twoSteps = new MemoryProbe();

    List<Throwable> thrown =
        failures(
            broken
                .in(poisoned)
                .with(trainer -> trainer.checkpoints(Checkpoints.in(folder).everySteps(2))));
    fit(twoSteps.in(poisoned).with(trainer -> trainer.stepsPerEpoch(2)));

    assertThat(thrown)
        .allSatisfy(each -> assertThat(each).hasMessageContainingAll("step 3", problem));
    assertThat(broken.contents()).hasSizeGreaterThan(3).isEqualTo(twoSteps.contents());
    assertThat(folder.toFile().list((parent, name) -> name.startsWith("step-")))
        .containsExactly("step-000000000002-epochs-000000");
  }

  /** Inside an epoch, at its end, and just after. */
  @ParameterizedTest
  @ValueSource(longs = {2, 5, 6})
  void aStopInOneProcessEndsAllOnThatStep(long step) {
    Result stopped = assertSameAsOneWorker(standard.with(after(step, Training::stop)));

    assertThat(stopped.history().last().step()).isEqualTo(step);
  }

  @Test
  void earlyStoppingPutsTheBestWeightsTablesAndBuffersBack() {
    Tensor x = Tensor.randn(13, 4);
    Dataset opposite = Toy.of(x, x.select(1, 0).lt(0).to(DType.INT64));

    Result found =
        assertSameAsOneWorker(
            standard
                .withData(standard.train(), opposite)
                .with(trainer -> trainer.epochs(9).earlyStopping(EarlyStopping.on("val_loss", 1))));

    long best = found.history().best().orElseThrow().step();
    assertThat(found.history().last().step()).isEqualTo(best + 5);
    assertThat(found.state().get("rows").item()).isEqualTo(best / 5.0 * 41);
  }

  @Test
  void aRunThatIsSuspendedAndResumedEndsWithTheBitsOfAnUnbrokenOne() {
    Scenario stateful =
        standard
            .withOptimizer(Adam.builder().eps(1e-4).build())
            .with(
                trainer ->
                    trainer
                        .model(
                            () ->
                                Sequential.of(
                                    new AwkwardNetwork(), new BatchNorm(2), new Dropout(0.3)))
                        .schedule(
                            Schedules.plateau("loss", Interval.STEP)
                                .patience(1)
                                .factor(0.7)
                                .build())
                        .validateEvery(3));
    Scenario resuming = resuming(stateful);

    for (long step : new long[] {3, 5}) {
      assertThat(failures(resuming.with(after(step, Training::suspend))))
          .allSatisfy(
              thrown ->
                  assertThat(thrown)
                      .isInstanceOf(StoppedException.class)
                      .hasMessageContaining("after step " + step));
    }
    Result resumed = fit(resuming);

    Result unbroken = fit(stateful);
    assertClose(resumed, unbroken);
    if (repeatsItsBits()) {
      assertThat(Toy.bits(resumed.state())).isEqualTo(Toy.bits(unbroken.state()));
    }
  }

  @Test
  void aCheckpointMovesFromOneWorkerToThisLayoutAndBack() {
    Scenario threeEpochs =
        standard.withOptimizer(Adam.builder().eps(1e-4).build()).with(trainer -> trainer.epochs(3));

    alone(resuming(threeEpochs).with(trainer -> trainer.epochs(1)));
    fit(resuming(threeEpochs).with(trainer -> trainer.epochs(2)));

    assertClose(alone(resuming(threeEpochs)), alone(threeEpochs));
  }

  @Test
  void eachParameterTakesItsRateAndDecayFromTheLastGroupThatGivesThem() {
    Scenario oneStep =
        standard.with(trainer -> trainer.epochs(1).stepsPerEpoch(1).schedule(position -> 0.5));
    Scenario grouped =
        oneStep
            .withOptimizer(Sgd.builder().learningRate(0.1).weightDecay(0.2).build())
            .with(
                trainer ->
                    trainer
                        .parameterGroup(ParameterGroup.of("wide", "table").learningRate(0.4))
                        .parameterGroup(ParameterGroup.of("*.bias", "table").weightDecay(0))
                        .parameterGroup(ParameterGroup.of("table").learningRate(0.8)));

    Tensors found = fit(grouped).state();

    Map.of(
            "tied.weight", Sgd.builder().learningRate(0.1).weightDecay(0.2),
            "tied.bias", Sgd.builder().learningRate(0.1),
            "wide.weight", Sgd.builder().learningRate(0.4).weightDecay(0.2),
            "wide.bias", Sgd.builder().learningRate(0.4),
            "table.weight", Sgd.builder().learningRate(0.8))
        .forEach(
            (name, own) ->
                assertThat(found.get(name).toDoubleArray())
                    .as(name)
                    .containsExactly(
                        alone(oneStep.withOptimizer(own.build())).state().get(name).toDoubleArray(),
                        within(TOLERANCE)));
  }

  /** Most of the table's rows are looked up in only some steps. */
  @Test
  void theAverageOfAllStepsWeightsIsWhatIsValidatedAndKept() {
    double decay = 0.8;
    List<Tensors> steps = new CopyOnWriteArrayList<>();
    Scenario fast = standard.withOptimizer(Toy.sgd(0.2)).with(trainer -> trainer.clipNorm(1));
    alone(
        fast.with(
            trainer ->
                trainer.listener(
                    Toy.afterStep(
                        (training, step) ->
                            steps.add(training.model().state().map(each -> each.copy().keep()))))));

    Result found = assertSameAsOneWorker(fast.with(trainer -> trainer.averageWeights(decay)));

    for (String name : List.of("table.weight", "wide.weight", "head.bias", "unused.weight")) {
      Tensor sum = steps.get(0).get(name).zerosLike();
      for (Tensors step : steps) {
        sum = sum.mul(decay).add(step.get(name).mul(1 - decay));
      }
      assertThat(found.state().get(name).toDoubleArray())
          .as(name)
          .containsExactly(
              sum.div(1 - Math.pow(decay, steps.size())).toDoubleArray(), within(TOLERANCE));
    }
    Module kept = new AwkwardNetwork();
    kept.loadState(found.state());
    try (Model model = Model.of(kept, Map.of())) {
      assertThat(found.history().last().metric("val_loss"))
          .isCloseTo(
              fast.trainer()
                  .device(Device.CPU)
                  .build()
                  .evaluate(model, fast.validation())
                  .metric("loss"),
              within(TOLERANCE));
    }
  }

  @Test
  void anAverageSurvivesEarlyStoppingAndAResume() {
    Scenario averaged =
        standard
            .withOptimizer(Adam.builder().learningRate(0.01).eps(1e-4).build())
            .with(
                trainer ->
                    trainer
                        .averageWeights(0.7)
                        .validateEvery(2)
                        .earlyStopping(EarlyStopping.on("val_loss", 9)));

    assertThat(failures(resuming(averaged).with(after(7, Training::suspend))))
        .allMatch(StoppedException.class::isInstance);
    Result resumed = fit(resuming(averaged));
    Result unbroken = assertSameAsOneWorker(averaged);

    assertClose(resumed, unbroken);
    if (repeatsItsBits()) {
      assertThat(Toy.bits(resumed.state())).isEqualTo(Toy.bits(unbroken.state()));
    }
  }

  /** The last batch has one row. On the CPU, the step is planned. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void builtInLayersThatAreTiedOrFrozenReachPyTorchsWeights(int accumulation) {
    Supplier<Module> model =
        () -> {
          Linear first = new Linear(12, 12);
          Sequential all =
              Sequential.of(
                  new Linear(4, 12),
                  first,
                  new LayerNorm(12),
                  new GELU(),
                  new Linear(first.weight(), Parameter.constant(0, 12)),
                  new Tanh(),
                  new Linear(12, 40),
                  new ReLU(),
                  new Linear(40, 2));
          all.loadState(Reference.tensors("fit/planned/start"));
          all.layers().get(0).setFrozen(true);
          return all;
        };
    List<String> notices = new CopyOnWriteArrayList<>();
    Dataset data = Toy.of(Reference.tensor("fit/planned/x"), Reference.tensor("fit/planned/y"));
    Scenario planned =
        new Scenario(
            trainer ->
                trainer
                    .model(model)
                    .loss(Losses.mse())
                    .batchSize(5)
                    .shuffle(false)
                    .accumulation(accumulation)
                    .listener(EagerOracle.telling(notices)),
            Sgd.builder().learningRate(0.1).momentum(0.9).build(),
            standard.stepTimeout(),
            data,
            data);

    Tensors expected = isExact() ? Reference.tensors("fit/planned/end") : alone(planned).state();
    Toy.assertClose(fit(planned).state(), expected, TOLERANCE);
    assertThat(notices)
        .containsAnyOf(
            EagerOracle.PLANNED,
            "the step is eager, because it runs on a GPU",
            "the step is eager, because this installation lacks oneDNN");
  }

  @Test
  void aPlannedRunResumesToTheSameBits() {
    assumeTrue(repeatsItsBits());
    Scenario planned =
        standard.with(
            trainer ->
                trainer.model(
                    () ->
                        Sequential.of(
                            new Linear(4, 30),
                            new ReLU(),
                            new Dropout(0.2),
                            new Linear(30, 30),
                            new BatchNorm(30),
                            new Linear(30, 2))));

    assertThat(failures(resuming(planned).with(after(4, Training::suspend))))
        .allMatch(StoppedException.class::isInstance);

    assertThat(Toy.bits(fit(resuming(planned)).state())).isEqualTo(Toy.bits(fit(planned).state()));
  }

  @Test
  void aListenerThatThrowsIsTheCauseInEveryProcess() {
    Consumer<Training> fault =
        training -> {
          throw new ArithmeticException("planted");
        };

    assertThat(failures(standard.with(after(2, fault))))
        .allSatisfy(
            thrown -> assertThat(thrown).hasStackTraceContaining("ArithmeticException: planted"));
  }

  @Test
  void aListenerThatIsStuckFailsEveryProcessWithItsStack() {
    CompletableFuture<Boolean> released = new CompletableFuture<>();
    Consumer<Training> stuck = training -> Daemons.endsWithin(released, Duration.ofMinutes(1));
    try {
      assertThat(failures(standard.withStepTimeout(Duration.ofSeconds(2)).with(after(1, stuck))))
          .allSatisfy(
              thrown ->
                  assertThat(thrown)
                      .hasMessageContainingAll(
                          "has made no progress", "step_timeout", "ReducerContract.lambda"));
    } finally {
      released.complete(true);
    }
  }

  /** Compares the weights, the buffers and every report. Returns this layout's. */
  private Result assertSameAsOneWorker(Scenario scenario) {
    Result found = fit(scenario);
    assertClose(found, alone(scenario));
    return found;
  }

  private Result fit(Scenario scenario) {
    List<Result> all = run(scenario).stream().map(Daemons::result).toList();
    assertThat(all.stream().map(each -> Toy.bits(each.state())).distinct())
        .as("the processes' distinct weights")
        .hasSize(1);
    return all.get(0);
  }

  /** What each process threw; fails unless all did. */
  private List<Throwable> failures(Scenario scenario) {
    List<Throwable> thrown =
        run(scenario).stream().map(each -> catchThrowable(() -> Daemons.result(each))).toList();
    assertThat(thrown).isNotEmpty().doesNotContainNull();
    return thrown;
  }

  private Result alone(Scenario scenario) {
    return scenario.fit(trainer -> withMethod(trainer).device(Device.CPU).replicas(1));
  }

  private Scenario resuming(Scenario scenario) {
    return scenario.with(trainer -> trainer.checkpoints(Checkpoints.in(folder).resume(true)));
  }

  /** Adds a listener that acts after this step, in the last process alone. */
  private static UnaryOperator<Trainer.Builder> after(long step, Consumer<Training> action) {
    return trainer ->
        trainer.listener(
            Toy.afterStep(
                (training, report) -> {
                  if (report.step() == step
                      && training.communicator().rank() == training.communicator().size() - 1) {
                    action.accept(training);
                  }
                }));
  }

  private static Module normalised() {
    return Sequential.of(new BatchNorm(4), new Linear(4, 2));
  }

  /** Over all parameters of the {@link AwkwardNetwork}. */
  private static double distance(Tensors one, Tensors other) {
    return Math.sqrt(
        one.asMap().keySet().stream()
            .filter(name -> !name.equals("rows"))
            .mapToDouble(name -> one.get(name).sub(other.get(name)).square().sum().item())
            .sum());
  }

  private static void assertClose(Result found, Result expected) {
    Toy.assertClose(found.state(), expected.state(), TOLERANCE);
    assertThat(reports(found))
        .zipSatisfy(
            reports(expected),
            (report, oracle) -> {
              assertThat(List.of(report.step(), report.rows()))
                  .isEqualTo(List.of(oracle.step(), oracle.rows()));
              assertThat(report.metrics().keySet()).isEqualTo(oracle.metrics().keySet());
              oracle
                  .metrics()
                  .forEach(
                      (name, value) ->
                          assertThat(report.metric(name))
                              .as(name)
                              .isCloseTo(value, within(TOLERANCE)));
            });
  }

  private static List<Report> reports(Result result) {
    return Stream.concat(
            result.history().epochs().stream(), result.history().validations().stream())
        .toList();
  }
}
