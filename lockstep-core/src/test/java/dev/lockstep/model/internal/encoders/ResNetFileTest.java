package dev.lockstep.model.internal.encoders;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class ResNetFileTest {
  private static final String WEIGHTS = "model.safetensors";

  @TempDir Path folder;
  private final Map<String, Tensor> tensors = new TreeMap<>(TinyResNet.BASIC.state().asMap());
  private Scope scope;

  @BeforeEach
  void open() {
    scope = Scope.open();
  }

  @AfterEach
  void close() {
    scope.close();
  }

  @Test
  void aFileAloneHasImageNetsSettingsAndItsHeadIsIgnored() throws IOException {
    tensors.put("fc.weight", Tensor.zeros(7, 3));
    config("{'architecture': 'of_another_model'}");
    Path file = write("mine.safetensors", tensors);

    assertThat(ResNetFile.read(file))
        .isEqualTo(
            new ResNetFile(
                file,
                TinyResNet.BASIC.shape(),
                List.of(0.485, 0.456, 0.406),
                List.of(0.229, 0.224, 0.225),
                224));
  }

  @Test
  void timmsFolderSaysHowPicturesWerePrepared() throws IOException {
    Path file = write(WEIGHTS, TinyResNet.GROUPED.state().asMap());
    config(
        "{'architecture': 'resnext50_32x4d', 'model_args': {'in_chans': 1}, 'pretrained_cfg':"
            + " {'mean': [0.25, 0.5, 0.75], 'std': [2], 'input_size': [3, 176, 176]}}");
    ResNetFile expected =
        new ResNetFile(file, TinyResNet.GROUPED.shape(), List.of(0.5), List.of(2.0), 176);

    assertThat(ResNetFile.read(folder)).isEqualTo(expected);
    assertThat(ResNetFile.read(file)).isEqualTo(expected);
  }

  @ParameterizedTest
  @EnumSource(names = {"FLOAT16", "BFLOAT16"})
  void aWrappedModelOfHalfPrecisionWithoutCountsWillDo(DType type) {
    Map<String, Tensor> wrapped = new TreeMap<>();
    tensors.forEach((name, tensor) -> wrapped.put("module." + name, tensor.to(type)));
    wrapped.keySet().removeIf(name -> name.endsWith("num_batches_tracked"));

    assertThat(ResNetFile.read(write(WEIGHTS, wrapped)).shape())
        .isEqualTo(TinyResNet.BASIC.shape());
    assertThat(ResNetFile.storedName("bn1.bias", wrapped.keySet())).contains("module.bn1.bias");
    assertThat(ResNetFile.storedName("bn1.num_batches_tracked", wrapped.keySet())).isEmpty();
  }

  @Test
  void whatIsMissingOrDamagedIsNamed() throws IOException {
    assertRefused(
        folder.resolve("absent"), "there is no file or folder " + folder.resolve("absent"));
    assertRefused(folder, "has no model.safetensors");
    assertRefused(Files.writeString(folder.resolve(WEIGHTS), "<html>Not found</html>"), WEIGHTS);
  }

  @ParameterizedTest
  @ValueSource(strings = {"resnet18.pth", "resnet18.PT", "pytorch_model.bin"})
  void pickledWeightsAreRefused(String name) throws IOException {
    assertRefused(Files.createFile(folder.resolve(name)), name + " holds pickled weights");
    assertRefused(folder, name + " holds pickled weights");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          conv1.weight; has no tensor "conv1.weight"
          layer2.1.bn2.running_var; has no tensor "layer2.1.bn2.running_var"
          layer2.0.downsample.*; has no tensor "layer2.0.downsample.0.weight"
          layer2.0.*; has no tensor "layer2.0.conv2.weight"
          .*(running|tracked).*; uses group norm
          layer.*; is no ResNet
          .*; is no ResNet
          """)
  void aFileWithoutTheseIsRefused(String pattern, String message) {
    tensors.keySet().removeIf(name -> name.matches(pattern));
    assertRefused(write(WEIGHTS, tensors), message);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          conv1.0.weight; 2 3 3 3; a deep stem
          layer2.0.downsample.2.weight; 3; average pooling
          layer1.0.se.fc1.weight; 1 2 1 1; SE or ECA
          layer1.0.se.conv.weight; 1 1 3; SE or ECA
          layer1.0.convs.0.weight; 2 2 3 3; several branches
          layer1.0.conv2.paths.0.conv.weight; 2 2 3 3; several branches
          maxpool.1.filt; 2 1 3 3; blur pooling
          stages.0.blocks.0.norm1.weight; 2; pre-activation
          resnet.embedder.embedder.convolution.weight; 2 3 7 7; the names of transformers
          conv1.bias; 2; a plain ResNet does not: conv1.bias
          layer2.3.conv1.weight; 3 3 3 3; a plain ResNet does not: layer2.3.conv1.weight
          conv1.weight; 2 3 3 3; a 3x3 stem
          conv1.weight; 2 3 7; no 2-d kernel
          conv1.weight; 16385 1 7 7; 1 to 16384 channels in its stem
          layer2.0.downsample.0.weight; 3 2 3 3; where a plain ResNet has [3, 2, 1, 1]
          """)
  void aFileWithThisIsRefused(String name, String shape, String message) {
    tensors.put(
        name, Tensor.zeros(Arrays.stream(shape.split(" ")).mapToLong(Long::parseLong).toArray()));
    assertRefused(write(WEIGHTS, tensors), message);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          {'architecture': 'resnetblur50'}; architecture is "resnetblur50"
          {'architecture': 'resnet18', 'model_args': {'act_layer': 'silu'}}; model_args.act_layer may change
          {'global_pool': 'max'}; global_pool cannot be "max"
          {'pretrained_cfg': {'std': [1, 0, 1]}}; std must be above 0
          {'pretrained_cfg': {'mean': [1, 0]}}; mean must have
          {'pretrained_cfg': {'input_size': [224, 224]}}; must be [channels, height, width]
          {'architecture'; config.json is damaged
          """)
  void aFolderWithThisConfigIsRefused(String json, String message) throws IOException {
    write(WEIGHTS, tensors);
    config(json);
    assertRefused(folder, message);
  }

  @Test
  void withoutAConfigOnlyItsNameGivesAwayANetworkThatBlurs() throws IOException {
    assertRefused(write("resnetblur50.safetensors", tensors), "is named after resnetblur50");
    Files.createDirectory(folder.resolve("resnetaa50.a1h_in1k"));
    assertRefused(write("resnetaa50.a1h_in1k/" + WEIGHTS, tensors), "is named after resnetaa50");
  }

  private Path write(String name, Map<String, Tensor> state) {
    Safetensors.write(folder.resolve(name), Tensors.of(state));
    return folder.resolve(name);
  }

  private void config(String json) throws IOException {
    Files.writeString(folder.resolve("config.json"), json.replace('\'', '"'));
  }

  private static void assertRefused(Path encoder, String message) {
    assertThatThrownBy(() -> ResNetFile.read(encoder))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(message);
  }
}
