package dev.lockstep.model.internal.networks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.TensorColumn;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class LayerListTest {
  private static int outputs(String layers, Long... shape) throws IOException {
    Setting setting = Setting.root(Json.MAPPER.readTree(layers.replace('\'', '"')), path -> path);
    Features features = new Features(List.of(new TensorColumn("x", List.of(shape), 1)));
    return new LayerList(setting).outputs(features).orElseThrow();
  }

  @Test
  void recurrentLayersGiveEveryStepOrTheLastState() throws IOException {
    assertThat(outputs("[{'lstm': 3}, 'flatten']", 5L, 2L)).isEqualTo(15);
    String deep =
        "{'hidden': 3, 'layers': 2, 'dropout': 0.1, 'bidirectional': true, 'output': 'last'}";
    assertThat(outputs("[{'gru': " + deep + "}]", 5L, 2L)).isEqualTo(6);
    assertThatThrownBy(() -> outputs("[{'gru': 3}]", 5L, 2L)).hasMessageContaining("output: last");
    assertThatThrownBy(() -> outputs("[{'lstm': 3}]", 5L)).hasMessageContaining("[length, width]");
    assertThatThrownBy(() -> outputs("[{'lstm': {'hidden': 3, 'dropout': 0.1}}]", 5L, 2L))
        .hasMessageContaining("needs layers: 2 or more");
  }

  @Test
  void transposedConvolutionsEnlarge() throws IOException {
    String doubling =
        "{'channels': 3, 'kernel': 3, 'stride': 2, 'padding': 1, 'output_padding': 1}";
    assertThat(outputs("[{'conv_transpose1d': " + doubling + "}, 'flatten']", 2L, 5L))
        .isEqualTo(3 * 10);
    assertThat(outputs("[{'conv_transpose2d': " + doubling + "}, 'flatten']", 2L, 5L, 4L))
        .isEqualTo(3 * 10 * 8);
  }
}
