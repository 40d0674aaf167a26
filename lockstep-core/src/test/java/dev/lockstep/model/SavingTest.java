package dev.lockstep.model;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SavingTest {
  @TempDir Path folder;

  private static Module layer() {
    return new Linear(1, 1, false);
  }

  /** A model that multiplies by {@code factor}. */
  private static void save(float factor, Path into) {
    try (Scope scope = Scope.open();
        Model model = Model.of(layer(), Map.of("factor", factor))) {
      model.module().loadState(Tensors.of("weight", Tensor.of(new float[] {factor}, 1, 1)));
      model.overwrite(into);
    }
  }

  private static double factorIn(Path saved) {
    try (Scope scope = Scope.open();
        Model model = Model.load(saved, SavingTest::layer)) {
      return model.predict(Tensor.ones(1, 1)).item();
    }
  }

  @Test
  void aSaveThatIsCutShortLeavesTheOldModelOrTheNewAndTheNextSaveClearsUp() throws IOException {
    Path run = folder.resolve("run");
    save(1, run);
    save(2, folder);
    Files.move(folder.resolve("model.safetensors"), run.resolve("model.safetensors.next"));
    assertThat(factorIn(run)).isEqualTo(1);
    Files.move(
        folder.resolve("model.json"),
        run.resolve("model.json"),
        StandardCopyOption.REPLACE_EXISTING);
    assertThat(factorIn(run)).isEqualTo(2);
    save(3, run);
    assertThat(factorIn(run)).isEqualTo(3);
    assertThat(run.toFile().list()).containsExactlyInAnyOrder("model.json", "model.safetensors");
  }

  @Test
  void aModelLoadsWhileTwoThreadsReplaceIt() {
    save(0, folder);
    CompletableFuture<Void> saving =
        CompletableFuture.allOf(
            Stream.of(1, 2)
                .map(
                    factor ->
                        CompletableFuture.runAsync(
                            () ->
                                IntStream.range(0, 40)
                                    .forEach(round -> save(factor + 2 * round, folder)),
                            work -> new Thread(work).start()))
                .toArray(CompletableFuture[]::new));
    try {
      do {
        assertThat(factorIn(folder)).isBetween(0.0, 80.0);
      } while (!saving.isDone());
    } finally {
      saving.join();
    }
    assertThat(factorIn(folder)).isIn(79.0, 80.0);
  }

  @Test
  void aReplacedModelIsAsPrivateAsTheOldOne() throws IOException {
    save(1, folder);
    List<Path> files = List.of(folder.resolve("model.json"), folder.resolve("model.safetensors"));
    for (Path file : files) {
      Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
    }
    save(2, folder);
    for (Path file : files) {
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
          .isEqualTo("rw-------");
    }
  }
}
