package dev.lockstep.nn;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.Reference;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.columns.BagColumn;
import dev.lockstep.model.internal.columns.CategoryColumn;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.NumberLabel;
import dev.lockstep.model.internal.columns.NumericColumn;
import dev.lockstep.model.internal.columns.Scale;
import dev.lockstep.model.internal.columns.Vocabulary;
import dev.lockstep.model.internal.networks.Architectures;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.ManualGradients;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

class LayerReferenceTest {
  private static <M extends Module> DynamicTest layer(
      String name, Supplier<M> make, BiFunction<M, List<Tensor>, Tensor> call) {
    return dynamicTest(
        name,
        () -> {
          // As in a training step.
          try (Scope scope = Scope.open();
              ManualGradients manual = ManualGradients.open(true);
              M module = make.get()) {
            module.loadState(Reference.tensors(name + "/state"));
            Tensors inputs =
                Reference.tensors(name + "/input")
                    .map(each -> each.dtype().isFloatingPoint() ? each.requireGrad() : each);
            List<Tensor> arguments = List.copyOf(inputs.asMap().values());
            Tensor output = call.apply(module, arguments);
            Reference.assertClose("output", output, Reference.tensor(name + "/output"));

            Map<String, Tensor> leaves = new LinkedHashMap<>(inputs.asMap());
            leaves.values().removeIf(each -> !each.requiresGrad());
            module.parameters().forEach((key, parameter) -> leaves.put(key, parameter.tensor()));
            Iterator<Optional<Tensor>> gradients =
                Autograd.gradients(
                        output,
                        Reference.tensor(name + "/weights"),
                        List.copyOf(leaves.values()),
                        Autograd.Graph.FREE)
                    .iterator();
            Tensors found = Tensors.of(leaves).map(leaf -> gradients.next().orElseThrow());
            Reference.assertClose(found, Reference.tensors(name + "/gradient"));
            assertThat(found.asMap().values().stream().anyMatch(Tensor::isSparse))
                .isEqualTo(name.endsWith("sparse") || leaves.containsKey("table.weight"));

            module
                .buffers()
                .forEach(
                    (key, buffer) ->
                        Reference.assertClose(
                            key, buffer.tensor(), Reference.tensor(name + "/after/" + key)));
            module.setTraining(false);
            Reference.assertClose(
                "evaluated", call.apply(module, arguments), Reference.tensor(name + "/evaluated"));
          }
        });
  }

  private static DynamicTest layer(String name, Supplier<Module> make) {
    return layer(name, make, (module, inputs) -> module.forward(inputs.get(0)));
  }

  private static TransformerEncoderLayer.Builder encoder() {
    return TransformerEncoderLayer.builder(4, 2).feedForward(6).dropout(0);
  }

  @TestFactory
  Stream<DynamicTest> everyLayerHasPyTorchsNamesOutputsAndGradients() {
    return Stream.of(
        layer("linear", () -> new Linear(5, 3)),
        layer("linear_3d_no_bias", () -> new Linear(5, 3, false)),
        layer(
            "linear_wide", () -> Sequential.of(new Linear(3, 256), new ReLU(), new Linear(256, 2))),
        layer("linear_wide_no_bias", () -> new Linear(2, 256, false)),
        layer("conv1d", () -> new Conv1d(2, 3, 3)),
        layer(
            "conv1d_options",
            () -> new Conv1d(4, 6, Window.of(3).stride(2).padding(2).dilation(2), 2, false)),
        layer("conv2d", () -> new Conv2d(1, 3, 3)),
        layer(
            "conv2d_options",
            () -> new Conv2d(4, 2, Window.of(3, 2).stride(2, 1).padding(1), 2, true)),
        layer(
            "cnn",
            () ->
                Sequential.of(
                    new Conv2d(2, 3, 3),
                    new BatchNorm(3),
                    new ReLU(),
                    new MaxPool2d(2),
                    new Flatten(),
                    new Linear(12, 2))),
        layer("max_pool1d", () -> new MaxPool1d(2)),
        layer("max_pool2d", () -> new MaxPool2d(Window.of(3).stride(2).padding(1).dilation(2))),
        layer("avg_pool1d", () -> new AvgPool1d(Window.of(3).stride(2).padding(1))),
        layer("avg_pool2d", () -> new AvgPool2d(2)),
        layer("adaptive_avg_pool1d", () -> new AdaptiveAvgPool1d(2)),
        layer("adaptive_avg_pool2d", () -> new AdaptiveAvgPool2d(1)),
        layer("batch_norm1d", () -> new BatchNorm(3, 1e-3, 0.3)),
        layer("batch_norm2d", () -> new BatchNorm(2)),
        layer("layer_norm", () -> new LayerNorm(3, 4)),
        layer("flatten", Flatten::new),
        layer("relu", ReLU::new),
        layer("gelu", GELU::new),
        layer("tanh", Tanh::new),
        layer("sigmoid", Sigmoid::new),
        layer("silu", SiLU::new),
        layer("softplus", Softplus::new),
        layer("leaky_relu", LeakyReLU::new),
        layer("elu", ELU::new),
        layer("softmax", () -> new Softmax(1)),
        layer("log_softmax", () -> new LogSoftmax(1)),
        layer("embedding", () -> new Embedding(6, 3)),
        layer("embedding_sparse", () -> Embedding.sparse(6, 3)),
        layer("embedding_padded", () -> Embedding.padded(6, 3, 2)),
        layer("bag_sum_sparse", () -> EmbeddingBag.sparse(6, 3, EmbeddingBag.Mode.SUM)),
        layer("bag_max", () -> new EmbeddingBag(6, 3, EmbeddingBag.Mode.MAX)),
        layer("bag_padded", () -> new EmbeddingBag(6, 3, EmbeddingBag.Mode.MEAN)),
        layer(
            "bag_offsets",
            () -> new EmbeddingBag(6, 3, EmbeddingBag.Mode.MEAN),
            (bag, in) -> bag.forward(in.get(0), in.get(1))),
        layer("attention", () -> new MultiheadAttention(4, 2)),
        layer("attention_masked", () -> new MultiheadAttention(4, 2), LayerReferenceTest::masked),
        // Too rare a dropout to drop anything, but enough to take the unfused path.
        layer(
            "attention_masked",
            () -> new MultiheadAttention(4, 2, 1e-9),
            LayerReferenceTest::masked),
        layer("encoder", () -> encoder().build()),
        layer(
            "encoder_masked",
            () -> encoder().activation(Tensor::gelu).normFirst(true).build(),
            (layer, in) -> layer.forward(in.get(0), in.get(1), in.get(2))));
  }

  @TestFactory
  Stream<DynamicTest> transposedConvolutionsHavePyTorchsNamesOutputsAndGradients() {
    Window dilated = Window.of(3).stride(3).padding(2).outputPadding(1).dilation(2);
    Window uneven = Window.of(3, 2).stride(2, 1).padding(1).outputPadding(1, 0);
    return Stream.of(
        layer("conv_transpose1d", () -> new ConvTranspose1d(2, 3, 3)),
        layer("conv_transpose1d_options", () -> new ConvTranspose1d(4, 6, dilated, 2, false)),
        layer("conv_transpose2d", () -> new ConvTranspose2d(1, 3, 2)),
        layer("conv_transpose2d_options", () -> new ConvTranspose2d(4, 2, uneven, 2, true)));
  }

  @TestFactory
  Stream<DynamicTest> recurrentLayersHavePyTorchsNamesOutputsStatesAndGradients() {
    Supplier<Recurrent.Builder<LSTM>> lstm = () -> LSTM.builder(2, 3).layers(2).bidirectional(true);
    Supplier<Recurrent.Builder<GRU>> gru = () -> GRU.builder(2, 3).layers(2).bidirectional(true);
    return Stream.of(
        layer("lstm", () -> new LSTM(2, 3)),
        layer("lstm_last", () -> lstm.get().bias(false).lastState(true).build()),
        layer("lstm_states", lstm.get()::build, LayerReferenceTest::lstmWithStates),
        layer("lstm_padded", lstm.get()::build, LayerReferenceTest::lstmWithStates),
        layer("gru", () -> new GRU(2, 3)),
        layer("gru_last", () -> gru.get().bias(false).lastState(true).build()),
        layer("gru_states", gru.get()::build, LayerReferenceTest::gruWithStates),
        layer("gru_padded", gru.get()::build, LayerReferenceTest::gruWithStates));
  }

  private static Tensor lstmWithStates(LSTM lstm, List<Tensor> in) {
    LSTM.Result result = lstm.forward(in.get(0), in.get(1), in.get(2), in.get(3));
    return joined(result.output(), result.hidden(), result.cell());
  }

  private static Tensor gruWithStates(GRU gru, List<Tensor> in) {
    GRU.Result result = gru.forward(in.get(0), in.get(1), in.get(2));
    return joined(result.output(), result.hidden());
  }

  private static Tensor joined(Tensor... parts) {
    return Tensor.cat(Stream.of(parts).map(part -> part.reshape(-1)).toList(), 0);
  }

  private static Module recommender(String type) {
    ObjectNode settings =
        Json.object().put("type", type).put("embedding_dim", 3).put("hidden", 4).put("bottom", 5);
    Scale unit = new Scale(0, 1);
    Features features =
        new Features(
            List.of(
                new NumericColumn("a", unit, false),
                new CategoryColumn("b", Vocabulary.hashed(3)),
                new BagColumn("c", Vocabulary.hashed(5), "|", 2),
                new CategoryColumn("d", Vocabulary.hashed(4)),
                new NumericColumn("e", unit, false)));
    return Architectures.read(Setting.root(settings, path -> path), path -> Path.of(""))
        .factory(features, List.of(new NumberLabel("y", unit)))
        .get();
  }

  @TestFactory
  Stream<DynamicTest> everyRecommenderHasItsTwinsOutputsAndGradients() {
    return Stream.of("mlp", "wide_deep", "deepfm", "dcn", "dlrm")
        .map(
            type ->
                layer(
                    type,
                    () -> recommender(type),
                    (model, in) ->
                        model
                            .forward(
                                Tensors.of("numbers", in.get(0))
                                    .with("categories", in.get(1))
                                    .with("bag.c", in.get(2)))
                            .only()));
  }

  private static Tensor masked(MultiheadAttention attention, List<Tensor> in) {
    return attention.forward(in.get(0), in.get(1), in.get(2), in.get(3), in.get(4));
  }

  @Test
  void aConvolutionTakesGivenParametersThatFitItsWindow() {
    Parameter weight = Parameter.constant(2, 4, 1, 3, 3);
    try (Scope scope = Scope.open();
        Module layer = new Conv2d(weight, Parameter.constant(1, 4), Window.of(3), 2)) {
      assertThat(layer.forward(Tensor.ones(1, 2, 3, 3)).toFloatArray())
          .containsExactly(19, 19, 19, 19);
    }
    assertThatThrownBy(() -> new Conv2d(weight, null, Window.of(5), 1))
        .hasMessageContaining("[4, 1, 3, 3] does not fit a kernel of [5, 5]");
  }

  @Test
  void initialWeightsHavePyTorchsDistributions() {
    Tensor.manualSeed(0);
    Map<String, Module> modules =
        Map.of(
            "linear", new Linear(300, 1000),
            "conv1d", new Conv1d(20, 1000, 5),
            "conv2d", new Conv2d(8, 1000, Window.of(3), 2, true),
            "conv_transpose2d", new ConvTranspose2d(8, 1000, Window.of(3), 2, true),
            "lstm", new LSTM(20, 100),
            "gru", new GRU(20, 100),
            "batch_norm", new BatchNorm(10),
            "embedding", new Embedding(1000, 16),
            "bag", new EmbeddingBag(1000, 16, EmbeddingBag.Mode.SUM),
            "encoder", TransformerEncoderLayer.builder(512, 4).feedForward(1024).build());
    modules.forEach(
        (name, module) -> {
          try (Scope scope = Scope.open();
              module) {
            module
                .state()
                .asMap()
                .forEach(
                    (key, value) -> {
                      if (module.parameters().containsKey(key)) {
                        JsonNode expected = Reference.numbers("initial/" + name + "/" + key);
                        double deviation = expected.get(1).asDouble();
                        double[] spread = {
                          value.mean().item(),
                          value.reshape(-1).variance(0).sqrt().item(),
                          value.abs().mean().item()
                        };
                        assertThat(spread)
                            .as(name + " " + key)
                            .containsExactly(
                                Json.MAPPER.convertValue(expected, double[].class),
                                within(5 * deviation / Math.sqrt((double) value.numel()) + 1e-9));
                      }
                    });
          }
        });
  }

  @Test
  void dropoutZeroesItsShareScalesTheRestAndRestsInEvaluation() {
    try (Scope scope = Scope.open()) {
      Tensor.manualSeed(1);
      Dropout dropout = new Dropout(0.75);
      Tensor output = dropout.forward(Tensor.ones(20_000));
      assertThat(output.toDoubleArray()).containsOnly(0, 4);
      assertThat(output.mean().item()).isCloseTo(1, within(0.05));
      assertThat(new Dropout(1).forward(Tensor.ones(3)).toDoubleArray()).containsOnly(0);
      dropout.setTraining(false);
      assertThat(dropout.forward(Tensor.ones(3)).toDoubleArray()).containsOnly(1);
    }
  }

  @Test
  void aStateThatDoesNotFitIsRefusedWholeAndChangesNothing() {
    try (Scope scope = Scope.open();
        Linear layer = new Linear(2, 3)) {
      float[] before = layer.state().get("bias").toFloatArray();
      Tensors state =
          Tensors.of("bias", Tensor.ones(3))
              .with("weight", Tensor.ones(2, 3))
              .with("extra", Tensor.ones(1));
      assertThatThrownBy(() -> layer.loadState(state))
          .hasMessageContainingAll(
              "weight has the shape [2, 3] where the model has [3, 2]", "no \"extra\"");
      assertThat(layer.state().get("bias").toFloatArray()).isEqualTo(before);
    }
  }
}
