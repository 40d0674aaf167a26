package dev.lockstep.launch.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.launch.internal.agent.Frame;
import dev.lockstep.model.Model;
import dev.lockstep.nn.Linear;
import dev.lockstep.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReturnedFilesTest {
  @TempDir Path here;
  @TempDir Path there;
  private final ReturnedFiles arrivals = new ReturnedFiles();

  private static void save(Path folder, long seed) {
    Tensor.manualSeed(seed);
    try (Model model = Model.of(new Linear(2, 2), Map.of())) {
      model.overwrite(folder);
    }
  }

  private void arrive(String name) throws IOException {
    arrivals.take(Frame.of(Frame.Type.PIECE).with(Files.readAllBytes(there.resolve(name))));
    arrivals.take(Frame.of(Frame.Type.FILE, here.resolve(name)));
    arrivals.take(Frame.of(Frame.Type.COMMIT));
  }

  @Test
  void aModelFromAnotherHostReplacesTheOldOneOnlyOnceAllOfItHasCome() throws IOException {
    save(here, 1);
    save(there, 2);
    arrivals.expectIn(List.of(here));
    byte[] old = Files.readAllBytes(here.resolve("model.safetensors"));
    arrive("model.safetensors");
    assertThat(here.resolve("model.safetensors")).hasBinaryContent(old);
    Model.load(here, () -> new Linear(2, 2)).close();
    arrive("model.json");
    assertThat(here.resolve("model.safetensors"))
        .hasSameBinaryContentAs(there.resolve("model.safetensors"));
    Model.load(here, () -> new Linear(2, 2)).close();
    assertThat(here.toFile().list()).containsExactlyInAnyOrder("model.json", "model.safetensors");
  }
}
