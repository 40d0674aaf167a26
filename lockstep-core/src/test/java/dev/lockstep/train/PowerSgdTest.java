package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.Ranks;
import dev.lockstep.data.Dataset;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.Sequential;
import dev.lockstep.nn.Tanh;
import dev.lockstep.optim.Adam;
import dev.lockstep.strategy.Compression;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What PowerSGD must do beyond the {@link ReducerContract}. */
class PowerSgdTest {
  private static final int RANK = 3;
  private static final double RATE = 0.5;

  private final Dataset data = Toy.signs(21);

  @TempDir Path folder;

  /**
   * Its loss is linear in one parameter, whose gradient is therefore the mean of the batch's rows.
   */
  private static final class Probe extends Module {
    final Parameter weight;

    Probe(boolean byColumns, long... shape) {
      // A narrow layer keeps its weight by columns.
      weight =
          parameter(
              "weight",
              byColumns ? new Linear(shape[1], shape[0]).weight() : Parameter.constant(0, shape));
    }

    @Override
    public Tensor forward(Tensor x) {
      return x.mul(weight.tensor()).flatten(1).sum(1);
    }
  }

  private static Trainer.Builder compressed(Trainer.Builder trainer) {
    return trainer.compression(Compression.POWERSGD).powerSgdRank(RANK);
  }

  private Trainer.Builder probing(boolean byColumns, long... shape) {
    return compressed(plainProbing(byColumns, shape)).replicas(2);
  }

  private Trainer.Builder plainProbing(boolean byColumns, long... shape) {
    return Trainer.builder()
        .model(() -> new Probe(byColumns, shape))
        .step((model, batch) -> Loss.mean(model.forward(batch.inputs().only())))
        .optimizer(Toy.sgd(RATE))
        .shuffle(false)
        .checkpoints(Checkpoints.in(folder).resume(true));
  }

  private static Dataset rows(Tensor gradients) {
    return Toy.of(gradients, Tensor.zeros(gradients.size(0)));
  }

  /** The second matrix lies by rows in memory, and the third by columns. */
  private static Trainer.Builder network() {
    return compressed(Toy.classifier())
        .model(
            () ->
                Sequential.of(
                    new Linear(4, 20),
                    new Tanh(),
                    new Linear(20, 260),
                    new Tanh(),
                    new Linear(260, 30),
                    new Tanh(),
                    new Linear(30, 2)))
        .optimizer(Adam.builder().learningRate(0.003).eps(1e-2).build())
        .replicas(1);
  }

  private static Tensors fit(int ranks, Supplier<Trainer.Builder> trainer, Dataset rows) {
    List<Tensors> all =
        Ranks.run(
            ranks,
            world ->
                Toy.weights(
                    trainer.get().communicator(world).replicas(1 + world.rank() % 2), rows));
    assertThat(all.stream().map(Toy::bits).distinct()).as("the ranks' weights").hasSize(1);
    return all.get(0);
  }

  private Tensors saved() {
    return Toy.saved(folder, StoredCheckpoint.POWER_SGD);
  }

  /**
   * The oracle goes on from the first epoch's checkpoint, in double precision, with LAPACK's QR.
   */
  @ParameterizedTest
  @CsvSource({
    "false, 300 250, 300",
    "true, 250 300, 250",
    "false, 16 5 2 2, 16",
    "false, 2 10 30, 20"
  })
  void theStepsAreThoseOfThePaper(boolean byColumns, String dimensions, long height) {
    long[] shape = Stream.of(dimensions.split(" ")).mapToLong(Long::parseLong).toArray();
    Tensor.manualSeed(0);
    Tensor gradients =
        Tensor.randn(LongStream.concat(LongStream.of(6), LongStream.of(shape)).toArray());
    Supplier<Trainer.Builder> trainer = () -> probing(byColumns, shape).batchSize(2);
    UnaryOperator<Tensor> matrix = tensor -> tensor.to(DType.FLOAT64).reshape(height, -1);

    Tensor weights = matrix.apply(fit(2, trainer, rows(gradients)).only());
    Tensor q = saved().get("weight.q").to(DType.FLOAT64);
    Tensor residual =
        matrix.apply(saved().get("weight.residual-0").add(saved().get("weight.residual-1")));
    for (Tensor batch : gradients.split(2, 0)) {
      Tensor m = matrix.apply(batch.mean(0)).add(residual);
      Tensor p = Tensor.call("linalg_qr", m.matmul(q), "reduced").get(0);
      q = m.transpose(0, 1).matmul(p);
      Tensor sent = p.matmul(q.transpose(0, 1));
      residual = m.sub(sent);
      weights = weights.sub(sent.mul(RATE));
    }

    Tensor found = Toy.weights(trainer.get().epochs(2), rows(gradients)).only();
    assertThat(matrix.apply(found).sub(weights).norm().div(weights.norm()).item()).isLessThan(1e-5);
    assertThat(
            matrix
                .apply(saved().get("weight.residual-0"))
                .sub(residual)
                .norm()
                .div(residual.norm())
                .item())
        .isLessThan(1e-5);
  }

  /** After the zeros come gradients of rank 1, each of which is orthogonal to the one before. */
  @Test
  void gradientsOfNoOrLowRankAreAllAppliedInTheEnd() {
    Tensor gradients = Tensor.zeros(6, 20, 20);
    for (int step = 1; step <= 3; step++) {
      gradients.select(0, step).select(0, step).select(0, step).fill(step);
    }
    Tensor found = Toy.weights(probing(false, 20, 20).batchSize(1), rows(gradients)).only();
    assertThat(found.toDoubleArray())
        .containsExactly(gradients.sum(0).mul(-RATE).toDoubleArray(), within(1e-5));
    assertThat(saved().get("weight.q").square().sum(0).min().item()).isGreaterThan(0.1);
  }

  @Test
  void aStepThatIsNotFiniteOrDoesNotUseAMatrixLeavesItsState() {
    try (Replicas replicas =
        Replicas.builder()
            .model(() -> Sequential.of(new Linear(20, 20), new Linear(20, 20)))
            .compression(Compression.POWERSGD)
            .powerSgdRank(RANK)
            .replicas(2)
            .build()) {
      Supplier<Map<String, String>> state =
          () -> {
            Map<String, Tensor> all = new TreeMap<>();
            replicas
                .weights
                .powerSgd()
                .orElseThrow()
                .gather((name, values) -> all.put(name, values.copy()));
            return Toy.bits(Tensors.of(all));
          };
      BiConsumer<Integer, Double> step =
          (layers, factor) ->
              replicas.run(
                  replica -> {
                    Module used =
                        layers == 2 ? replica.model() : replica.model().modules().get("0");
                    replica.step(
                        Loss.mean(
                            used.forward(Tensor.randn(8, 20)).square().mul(factor.doubleValue())));
                  });
      step.accept(2, 1.0);
      Map<String, String> before = state.get();

      assertThatThrownBy(() -> step.accept(2, Double.NaN)).hasMessageContaining("not finite");
      assertThat(state.get()).hasSize(4).isEqualTo(before);

      step.accept(1, 1.0);
      assertThat(state.get())
          .allSatisfy(
              (name, bits) ->
                  assertThat(bits.equals(before.get(name)))
                      .as(name)
                      .isEqualTo(name.startsWith("1.")));
    }
  }

  /** An epoch's last batch has one row, so its gradient has a lower rank than the factors. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void threeRanksAgreeWithOneAndResumeToTheSameBits(boolean sharded) {
    Supplier<Trainer.Builder> trainer =
        () -> network().shardOptimizer(sharded).clipNorm(1).epochs(2);
    Supplier<Trainer.Builder> resuming =
        () -> trainer.get().checkpoints(Checkpoints.in(folder).resume(true));
    Tensors unbroken = fit(3, trainer, data);
    Toy.assertClose(unbroken, Toy.weights(trainer.get().replicas(2), data), 2e-5);

    fit(3, () -> resuming.get().epochs(1), data);
    assertThat(Toy.bits(fit(3, resuming, data))).isEqualTo(Toy.bits(unbroken));
  }

  @Test
  void aResumeMaySwitchItOnOrOffOrChangeTheRank() {
    Tensor.manualSeed(0);
    Tensor gradients = Tensor.randn(2, 20, 20);
    IntFunction<Trainer.Builder> trainer =
        epochs -> probing(false, 20, 20).batchSize(1).epochs(epochs);
    IntFunction<Trainer.Builder> plain =
        epochs -> plainProbing(false, 20, 20).batchSize(1).epochs(epochs);
    Tensor epoch = gradients.sum(0).mul(-RATE);

    Toy.weights(plain.apply(1), rows(gradients));
    Toy.weights(trainer.apply(2), rows(gradients));
    Tensor third = Toy.weights(trainer.apply(3).powerSgdRank(2), rows(gradients)).only();
    Tensor owed = saved().get("weight.residual-0").mul(-RATE);
    assertThat(saved().get("weight.q").shape()).containsExactly(20, 2);
    assertThat(third.add(owed).toDoubleArray())
        .containsExactly(epoch.mul(3).toDoubleArray(), within(1e-4));
    assertThat(Toy.weights(plain.apply(4), rows(gradients)).only().toDoubleArray())
        .containsExactly(third.add(epoch).toDoubleArray(), within(1e-4));
  }

  @Test
  void aStepSendsTheFactorsAndWhatIsTooSmallForThem() {
    long whole = 4 * 20 + 20 + 260 + 30 + 30 * 2 + 2;
    long bytes = Float.BYTES * (RANK * (20 + 260 + 260 + 30) + whole);
    for (List<Long> offered :
        Ranks.run(
            2,
            world -> {
              List<Long> counts = new ArrayList<>();
              Toy.weights(
                  network()
                      .communicator(world)
                      .listener(
                          Toy.afterStep(
                              (training, step) ->
                                  counts.add(world.group().session().bytesOffered()))),
                  data);
              return counts;
            })) {
      assertThat(offered.get(1) - offered.get(0))
          .as("with the header")
          .isBetween(bytes, bytes + 512);
    }
  }

  @Test
  void itSaysWhatItSendsAndRefusesWhatItCannotDo() {
    List<String> notices = new ArrayList<>();
    Toy.weights(network().listener(Toy.noticing(notices)), data);
    Toy.weights(compressed(Toy.classifier()).listener(Toy.noticing(notices)), data);
    assertThat(notices)
        .containsExactly(
            "PowerSGD of rank 3 sends 16.1% of the dense gradient's bytes",
            "PowerSGD of rank 3 compresses nothing, since no matrix of this model is large enough");
    assertThatThrownBy(() -> Toy.classifier().powerSgdRank(2).build())
        .hasMessage("powersgd_rank is set, but the compression is none");
  }
}
