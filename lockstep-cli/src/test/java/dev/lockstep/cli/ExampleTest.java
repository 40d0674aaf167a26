package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.model.Model;
import dev.lockstep.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExampleTest {
  @TempDir Path folder;

  @Test
  void theExampleReachesItsAccuracyAndOneSeedGivesTheSameBytes() throws IOException {
    for (String run : List.of("a", "b")) {
      Command command =
          Command.run("train", "../examples/fashion-mnist.yaml", "--out", folder.resolve(run))
              .succeeded();
      assertThat(command.err())
          .contains("training with ", "step 100: loss", "ms/step", "epoch 10/10")
          .endsWith(folder.resolve(run).resolve("model.safetensors") + System.lineSeparator());
      assertThat(command.out()).isEmpty();
    }
    assertThat(Command.lastEpoch(folder.resolve("a")).get("val_accuracy").asDouble())
        .isGreaterThanOrEqualTo(0.835);
    assertThat(folder.resolve("a/model.safetensors"))
        .hasSameBinaryContentAs(folder.resolve("b/model.safetensors"));
    assertThat(folder.resolve("a/model.json"))
        .hasSameBinaryContentAs(folder.resolve("b/model.json"));
    try (Model model = Model.load(folder.resolve("a"))) {
      assertThat(model.predict(Tensor.zeros(3, 1, 28, 28)).shape()).containsExactly(3, 10);
    }
  }
}
