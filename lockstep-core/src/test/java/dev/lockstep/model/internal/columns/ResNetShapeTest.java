package dev.lockstep.model.internal.columns;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.encoders.TinyResNet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class ResNetShapeTest {
  @ParameterizedTest
  @EnumSource
  void itReadsWhatItWrites(TinyResNet network) {
    assertThat(read(network.shape().toJson().toString())).isEqualTo(network.shape());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          "blocks":1; "blocks":1000000; 1 to 128 blocks in a stage
          "width":5; "width":99999; 1 to 16384 channels after a block
          "groups":2; "groups":4; 4 groups do not divide
          bottleneck; basic; basic blocks have no groups
          pooled; deep; stem cannot be "deep"
          stages; steps; 1 to 8 stages, not 0
          """)
  void aDamagedShapeIsRefused(String part, String damaged, String message) {
    String json = TinyResNet.GROUPED.shape().toJson().toString().replace(part, damaged);
    assertThatThrownBy(() -> read(json))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("model.json", message);
  }

  @Test
  void anUnknownNameGetsAHint() {
    assertThatThrownBy(() -> ResNetShape.named("resnet-50", 3))
        .hasMessageContaining("Did you mean \"resnet50\"?");
  }

  private static ResNetShape read(String json) {
    return ResNetShape.fromJson(Setting.root(Json.parse(json), path -> "model.json"));
  }
}
