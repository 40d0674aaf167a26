package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.lockstep.cluster.internal.Cores;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Seeds;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.Model;
import dev.lockstep.model.internal.columns.ElementScales;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.FinishedRows;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.columns.TensorColumn;
import dev.lockstep.model.internal.networks.Architecture;
import dev.lockstep.model.internal.networks.Architectures;
import dev.lockstep.model.internal.networks.FoldAverage;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.model.internal.networks.ReferenceEnsemble;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Conv1d;
import dev.lockstep.nn.Conv2d;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.Flatten;
import dev.lockstep.nn.GELU;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.ReLU;
import dev.lockstep.nn.Sequential;
import dev.lockstep.nn.Tanh;
import dev.lockstep.nn.Window;
import dev.lockstep.nn.internal.Labels;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.nn.internal.TensorBinding;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.onednn.Dnnl;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class PlannedStepTest {
  private Scope scope;

  @BeforeEach
  void open() {
    assumeTrue(Dnnl.isPresent());
    scope = Scope.open();
  }

  @AfterEach
  void close() {
    Optional.ofNullable(scope).ifPresent(Scope::close);
  }

  static LongStream seeds() {
    return LongStream.range(0, Long.getLong("lockstep.networks", 60));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aRandomNetworkHasTheGradientsAndOutputsOfTheEagerStep(long seed) {
    Random random = new Random(Seeds.mix(seed));
    int replicas = 1 + random.nextInt(3);
    int accumulation = random.nextInt(3) == 0 ? 2 : 1;
    int threads = random.nextInt(4) == 0 ? 2 : 1;
    // Batch norm magnifies rounding where it has only a few rows.
    int rows = 5 * replicas * accumulation + random.nextInt(20);
    RandomNetwork network = new RandomNetwork(seed, rows);

    EagerOracle.assertSameGradients(
        network.names.toString(),
        () ->
            Trainer.builder()
                .model(network::build)
                .loss(network.loss)
                .optimizer(Toy.sgd(1))
                .batchSize(rows)
                .replicas(replicas)
                .threads(threads)
                .accumulation(accumulation),
        Toy.of(network.inputs, network.labels),
        2e-3);
    try (Module module = network.build()) {
      EagerOracle.assertSameOutputs(
          network.names.toString(), module, Tensors.of("x", network.inputs));
    }
  }

  /** Three labels, row weights, and batches of four rows and three. */
  @ParameterizedTest
  @ValueSource(strings = {"ensemble", "mlp", "wide_deep", "deepfm", "dcn", "dlrm"})
  void eachArchitectureHasThemToo(String type) {
    ReferenceEnsemble reference = new ReferenceEnsemble(0);
    String section =
        "{\"type\": \"%s\", \"hidden\": [9, 6], \"embedding_dim\": 3, \"dropout\": 0.2%s}"
            .formatted(type, type.equals("ensemble") ? ", \"members\": 3" : "");
    Architecture architecture =
        Architectures.read(Setting.root(Json.parse(section), path -> path), path -> Path.of(""));
    Batch rows = reference.rows();
    List<Label> all = reference.spec.labels();
    for (List<Label> labels : List.of(all, all.subList(0, 1))) {
      ModelSpec spec = architecture.fit(reference.spec.features(), labels);
      Target target = new Target(labels, null, "weight");
      Datasets.Builder data = Datasets.builder();
      rows.inputs().asMap().forEach(data::input);
      Tensor weights = Tensor.of(new double[] {1, 0, 2, 0.5, 1, 3, 1});
      labels.forEach(
          label ->
              data.label(
                  label.name(),
                  Tensor.stack(
                      List.of(rows.labels().get(label.name()).to(DType.FLOAT64), weights), 1)));
      for (int accumulation : new int[] {1, 2}) {
        Supplier<Trainer.Builder> trainer =
            () -> {
              Trainer.Builder builder = Trainer.builder().model(spec.factory());
              for (Label label : labels) {
                LossFunction loss =
                    architecture.loss(
                        label, target.loss(label, ReferenceEnsemble.usualLoss(label)));
                builder =
                    labels.size() == 1 ? builder.loss(loss) : builder.loss(label.name(), loss);
              }
              return builder
                  .optimizer(Toy.sgd(0.1))
                  .batchSize(4)
                  .replicas(2)
                  .accumulation(accumulation);
            };
        EagerOracle.assertSameGradients(type, trainer, data.build(), 1e-3);
      }
      try (Module module = new FoldAverage(spec, 2)) {
        EagerOracle.assertSameOutputs(type, module, rows.inputs());
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 4, 9, 14})
  void bf16GivesTheGradientsOfAutocastToItsPrecision(int seed) {
    assumeTrue(Cores.haveBf16());
    Supplier<Module> model =
        () ->
            Sequential.of(
                new Conv2d(2, 4 + seed, 3),
                new Tanh(),
                new Flatten(),
                new Linear(16L * (4 + seed), 300),
                new Tanh(),
                new Linear(300, 3));
    Tensor.manualSeed(seed);

    EagerOracle.assertSameGradients(
        "bf16",
        () -> Toy.classifier().model(model).batchSize(32).precision(Precision.BF16),
        Toy.of(Tensor.randn(32, 2, 6, 6), Tensor.randint(0, 3, 32)),
        0.05);
  }

  @Test
  void theRunSaysWhyItsStepIsEager() {
    Supplier<Module> own =
        () ->
            Sequential.of(
                new Linear(4, 2),
                new Module() {
                  @Override
                  public Tensor forward(Tensor input) {
                    return input.mul(2);
                  }
                });

    assertThat(stepOf(Toy.classifier())).isEqualTo(EagerOracle.PLANNED);
    assertThat(stepOf(Toy.classifier().eager(true))).endsWith("eager, because that was asked for");
    assertThat(stepOf(Toy.classifier().model(own))).contains("eager", "PlannedStepTest$");
    assertThat(stepOf(Toy.classifier().loss((output, labels) -> Loss.mean(output))))
        .endsWith("the loss is not built in");
  }

  @Test
  void aLayerThatAListenerFreezesOrSwitchesIsPlannedAnew() {
    Listener switching =
        Toy.afterStep(
            (training, step) -> {
              List<Module> layers = ((Sequential) training.model()).layers();
              layers.get(0).setFrozen(step.step() % 2 == 1);
              layers.get(1).setTraining(step.step() % 3 == 0);
            });
    Supplier<Module> model =
        () -> Sequential.of(new Linear(4, 9), new BatchNorm(9), new ReLU(), new Linear(9, 2));

    EagerOracle.assertSameGradients(
        "a switched model",
        () -> Toy.classifier().model(model).optimizer(Toy.sgd(0.1)).listener(switching),
        Toy.signs(67),
        1e-3);
  }

  /** oneDNN's own ReLU would turn it into 0, and the answer would look sound. */
  @Test
  void aNumberThatIsNotOneReachesItsRowsAnswerAndNoOther() {
    try (Model model =
        Model.of(Sequential.of(new Linear(2, 40), new ReLU(), new Linear(40, 1)), Map.of())) {
      model.module().setTraining(false);

      float[] answers =
          model.predict(Tensor.of(new float[] {1, 2, Float.NaN, 2, 1, 2}, 3, 2)).toFloatArray();

      assertThat(answers[0]).isFinite().isEqualTo(answers[2]);
      assertThat(answers[1]).isNaN();
    }
  }

  @Test
  void anyNumberOfRowsIsPredictedWithTheWeightsAsTheyAreNow() {
    Linear last = new Linear(5, 3);
    try (Module module = Sequential.of(Embedding.sparse(7, 5), new GELU(), last);
        Model model = Model.of(module, Map.of())) {
      module.setTraining(false);
      for (int rows : new int[] {1, 37, 2500, 0, 37}) {
        Tensor ids = Tensor.randint(0, 7, rows);
        TensorBinding.bind(last.weight(), Tensor.randn(3, 5));

        assertThat(model.predict(ids).toDoubleArray())
            .containsExactly(module.forward(ids).detach().toDoubleArray(), within(1e-5));
      }
    }
  }

  /** Nine rows are padded, and the window of a table on servers has only the rows of their ids. */
  @Test
  void paddingLooksUpNoOtherRowOfATable() {
    ReferenceEnsemble reference = new ReferenceEnsemble(0);
    Tensors nine =
        reference.rows().inputs().map(all -> all.indexSelect(0, Tensor.full(1, DType.INT64, 9)));
    try (Module module = RemoteTable.detachAll(reference.spec.factory().get())) {
      RemoteTable.in(module)
          .values()
          .forEach(
              table -> table.readFrom(ids -> Tensor.randn(ids.length, table.drawing().width())));
      RemoteTable.showRowsFor(module, nine);

      EagerOracle.assertSameOutputs("tables on servers", module, nine);
    }
  }

  @Test
  void aLastReluAnswersPlainZeros() {
    try (Model model =
        Model.of(
            Sequential.of(new Linear(Parameter.constant(-1, 2, 2), null), new ReLU()), Map.of())) {
      model.module().setTraining(false);

      assertThat(Arrays.toString(model.predict(Tensor.ones(1, 2)).toFloatArray()))
          .isEqualTo("[0.0, 0.0]");
    }
  }

  /** oneDNN crashes on this one. */
  @Test
  void aConvolutionWithWindowsOfPaddingAloneRunsEagerly() {
    Module wide = new Conv1d(32, 34, Window.of(1).stride(2).padding(3).dilation(3), 2, true);
    try (Model model = Model.of(wide, Map.of())) {
      wide.setTraining(false);
      Tensor input = Tensor.randn(1, 32, 1);

      assertThat(model.predict(input).toBytes()).isEqualTo(wide.forward(input).detach().toBytes());
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void stagedRowsAreFinishedAsInTheEagerStep(boolean sparse) {
    float[] ones = {1, 1, 2, 2, 1, 1, 2, 2};
    ElementScales scales =
        new ElementScales(ones, ones, new float[8], new float[] {9, 9, 9, 9, 9, 9, 9, 9});
    TensorColumn column =
        new TensorColumn(
            "x",
            List.of(2L, 4L),
            0.1,
            sparse ? scales : null,
            sparse ? DType.FLOAT32 : DType.UINT8,
            sparse ? 2 : 0);
    Tensor.manualSeed(0);
    Tensor stored =
        sparse
            ? Tensor.stack(
                    List.of(
                        Tensor.randint(0, 8, 21, 2).to(DType.FLOAT32), Tensor.rand(21, 2).mul(12)),
                    2)
                .flatten(1)
            : Tensor.randint(0, 256, 21, 8).to(DType.UINT8);
    Dataset rows =
        Datasets.builder()
            .input(column.input(), stored)
            .label("y", Tensor.randint(0, 2, 21))
            .build();

    EagerOracle.assertSameGradients(
        "staged rows",
        () ->
            Toy.classifier()
                .model(() -> Sequential.of(new Linear(4, 3), new Flatten(), new Linear(6, 2)))
                .optimizer(Toy.sgd(0.01)),
        new FinishedRows(rows, new Features(List.of(column))),
        1e-3);
  }

  @Test
  void anUnseenLabelCountsForNothingAsInTheEagerStep() {
    List<String> classes = IntStream.range(0, 30).mapToObj(Integer::toString).toList();
    Label label =
        Label.fromJson(
            Setting.root(
                Json.MAPPER.valueToTree(
                    Map.of(
                        "name",
                        "y",
                        "task",
                        "multiclass",
                        "classes",
                        classes,
                        "counts",
                        Collections.nCopies(30, 1))),
                path -> path));
    LossFunction loss = new Target(List.of(label), null, null).loss(label, Losses.crossEntropy());
    Tensor.manualSeed(0);
    Tensor labels = Tensor.randint(0, 30, 20);

    EagerOracle.assertSameGradients(
        "unseen labels",
        () -> Toy.classifier().model(() -> new Linear(4, 30)).loss(loss),
        Toy.of(Tensor.randn(20, 4), labels.maskedFill(labels.gt(20), Labels.UNSEEN)),
        1e-3);
  }

  @Test
  void aBadLabelIsNamedAsInTheEagerStep() {
    Dataset data = Toy.of(Tensor.randn(4, 4), Tensor.of(new float[] {0, 1, 2.5f, 1}));
    Trainer.Builder binary =
        Toy.classifier().model(() -> new Linear(4, 1)).loss(Losses.binaryCrossEntropy());

    assertThatThrownBy(() -> Toy.weights(Toy.classifier(), data))
        .hasMessageContaining("the label 2.5 is not a class number");
    assertThatThrownBy(() -> Toy.weights(binary, data))
        .hasMessageContaining("the label 2.5 is out of range");
  }

  private static String stepOf(Trainer.Builder trainer) {
    List<String> notices = new ArrayList<>();
    Toy.weights(trainer.listener(EagerOracle.telling(notices)), Toy.signs(10));
    return notices.stream()
        .filter(line -> line.startsWith("the step is"))
        .findFirst()
        .orElseThrow();
  }
}
