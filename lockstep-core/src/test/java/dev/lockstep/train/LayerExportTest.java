package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.BadInputException;
import dev.lockstep.graph.internal.onnx.OnnxFile;
import dev.lockstep.graph.internal.onnx.OnnxGraph;
import dev.lockstep.internal.Disk;
import dev.lockstep.model.Model;
import dev.lockstep.model.internal.encoders.TinyResNet;
import dev.lockstep.nn.AdaptiveAvgPool2d;
import dev.lockstep.nn.AvgPool2d;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Conv1d;
import dev.lockstep.nn.Conv2d;
import dev.lockstep.nn.ConvTranspose1d;
import dev.lockstep.nn.ConvTranspose2d;
import dev.lockstep.nn.Dropout;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.EmbeddingBag;
import dev.lockstep.nn.GRU;
import dev.lockstep.nn.LSTM;
import dev.lockstep.nn.LayerNorm;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.MaxPool2d;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.MultiheadAttention;
import dev.lockstep.nn.Sequential;
import dev.lockstep.nn.Softmax;
import dev.lockstep.nn.Softplus;
import dev.lockstep.nn.Window;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class LayerExportTest {
  /** {@code checks/test_export.py} gives the files that are left here to ONNX's own checker. */
  private static final Path EXPORTS = Path.of("target/exports");

  private Scope scope;

  @BeforeEach
  void open() {
    Disk.createFolder(EXPORTS);
    scope = Scope.open();
  }

  @AfterEach
  void close() {
    scope.close();
  }

  static LongStream seeds() {
    return LongStream.range(0, Long.getLong("lockstep.networks", 60));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void onnxRuntimeComputesARandomNetworkForAnyNumberOfRows(long seed) {
    RandomNetwork network = new RandomNetwork(seed, 7);
    assertSameOutputs("random-" + seed, network.build(), network.inputs);
  }

  @Test
  void layersThatHaveNoPlanExportToo() {
    Tensor.manualSeed(0);
    Tensor bags = Tensor.of(new long[] {-1, -1, -1, 2, -1, 0, 1, 3, 3}, 3, 3);
    assertSameOutputs("max-bag", new EmbeddingBag(4, 5, EmbeddingBag.Mode.MAX), bags);
    Module padded = new Conv1d(4, 6, Window.of(1).stride(2).padding(3), 2, true);
    assertSameOutputs("wide-padding", padded, Tensor.randn(3, 4, 5));
    assertSameOutputs("softmax-of-rows", new Softmax(0), Tensor.randn(3, 4));
    Embedding table = Embedding.sparse(9, 4);
    Module tied = Sequential.of(table, new Linear(table.weight(), null));
    assertSameOutputs("tied-table", tied, Tensor.randint(0, 9, 3, 2));
  }

  @Test
  void layersWithUnusualShapesExport() {
    Tensor.manualSeed(0);
    Tensor images = Tensor.randn(3, 2, 7, 9);
    Window uneven = Window.of(3, 2).stride(1, 2).padding(1, 0);
    assertSameOutputs("uneven-max", new MaxPool2d(uneven.dilation(2, 1)), images);
    assertSameOutputs("uneven-average", new AvgPool2d(uneven), images);
    assertSameOutputs("uneven-convolution", new Conv2d(2, 3, uneven, 1, false), images);
    assertSameOutputs("growing-pool", new AdaptiveAvgPool2d(8), images);
    assertSameOutputs("norm-of-images", new LayerNorm(new long[] {7, 9}, 0.1), images);
    assertSameOutputs("synchronised", BatchNorm.synchronised(2, 0.1, 0.1), images);
    assertSameOutputs("attention", new MultiheadAttention(6, 3), Tensor.randn(3, 5, 6));
    assertSameOutputs("steep", new Softplus(), images.mul(100));
  }

  @Test
  void resNetsExport() {
    Tensor.manualSeed(0);
    for (TinyResNet network : TinyResNet.values()) {
      Tensor pictures = Tensor.randn(3, network.shape().channels(), 13, 10);
      assertSameOutputs("resnet-" + network, network.module("SYNCHRONISED"), pictures);
    }
  }

  @Test
  void recurrentLayersExport() {
    Tensor.manualSeed(0);
    Tensor steps = Tensor.randn(3, 5, 2);
    assertSameOutputs("lstm", new LSTM(2, 4), steps);
    assertSameOutputs("gru", GRU.builder(2, 4).layers(2).bidirectional(true).build(), steps);
    Module deep =
        LSTM.builder(2, 4).layers(2).dropout(0.5).bidirectional(true).lastState(true).build();
    assertSameOutputs("lstm-last", Sequential.of(deep, new Linear(8, 2)), steps);
    Module bare = GRU.builder(2, 1).bias(false).lastState(true).build();
    assertSameOutputs("gru-of-one-step", bare, steps.narrow(1, 0, 1));
  }

  @Test
  void transposedConvolutionsExport() {
    Tensor.manualSeed(0);
    Window uneven = Window.of(3, 2).stride(2, 3).padding(1, 0).outputPadding(1, 2).dilation(1, 2);
    assertSameOutputs(
        "transposed", new ConvTranspose2d(4, 6, uneven, 2, true), Tensor.randn(3, 4, 3, 5));
    Window dilated = Window.of(2).padding(4).outputPadding(2).dilation(3);
    assertSameOutputs(
        "transposed-line", new ConvTranspose1d(2, 3, dilated, 1, false), Tensor.randn(3, 2, 7));
  }

  @Test
  void whatHasNoGraphIsRefusedByNameAndLeavesTheFileAsItWas(@TempDir Path folder)
      throws IOException {
    Path file = Files.writeString(folder.resolve("model.onnx"), "earlier");
    Path notes = Files.writeString(folder.resolve("notes.txt"), "mine");
    try (Model own = Model.of(Sequential.of(new Linear(2, 2), new Doubling()), Map.of());
        Model dropping = Model.of(new Dropout(0.5), Map.of());
        Model linear = Model.of(new Linear(2, 2), Map.of())) {
      assertThatThrownBy(() -> own.export(file, Tensor.ones(1, 2)))
          .isInstanceOf(BadInputException.class)
          .hasMessageContainingAll("cannot be exported", "Doubling");
      dropping.module().setTraining(true);
      assertThatThrownBy(() -> dropping.export(file, Tensor.ones(1, 2)))
          .hasMessageContaining("its Dropout is in training mode");
      assertThatThrownBy(() -> linear.export(file, Tensor.ones(1, 3))).hasMessageContaining("1x3");
    }
    try (Model linear = Model.of(new Linear(2, 2), Map.of())) {
      assertThatThrownBy(() -> linear.export(notes, Tensor.ones(1, 2)))
          .hasMessageContaining("would be lost");
    }
    OnnxGraph huge = new OnnxGraph(List.of());
    huge.tensor("table", DType.FLOAT32, new long[] {1 << 20, 1 << 10}, () -> Tensor.ones(1));
    assertThatThrownBy(() -> OnnxFile.write(huge, file)).hasMessageContaining("takes 4,294 MB");
    assertThat(Disk.list(folder)).containsExactly(file, notes);
    assertThat(file).hasContent("earlier");
  }

  private static final class Doubling extends Module {
    @Override
    public Tensor forward(Tensor input) {
      return input.mul(2);
    }
  }

  private static void assertSameOutputs(String name, Module module, Tensor inputs) {
    Path file = EXPORTS.resolve(name + ".onnx");
    try (Model model = Model.of(module, Map.of())) {
      // Batch norm would otherwise change nothing.
      module.state().asMap().values().stream()
          .filter(each -> each.dim() == 1 && each.dtype() == DType.FLOAT32)
          .forEach(each -> each.addInPlace(Tensor.rand(each.shape()), 0.3));
      model.export(file, inputs.narrow(0, 0, 2));
      assertThat(OnnxOracle.run(file, inputs.narrow(0, 0, 0)).size(0)).as(name).isZero();
      for (Tensor rows : List.of(inputs, inputs.narrow(0, 1, 1))) {
        Tensor expected = model.predict(rows);
        Tensor found = OnnxOracle.run(file, rows);
        assertThat(found.shape()).as(name).isEqualTo(expected.shape());
        assertThat(found.toDoubleArray())
            .as(name)
            .containsExactly(
                expected.toDoubleArray(), within(1e-5 * Math.max(1, expected.abs().max().item())));
      }
    }
  }
}
