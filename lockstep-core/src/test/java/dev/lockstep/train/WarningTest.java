package dev.lockstep.train;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WarningTest {
  @Test
  void aWarningIsLoggedAsOneWhateverListensAndDrivesNoTerminal(@TempDir Path root)
      throws IOException {
    Path folder = root.resolve("run\033[2J");
    Trainer.Builder trainer =
        Toy.classifier().epochs(2).checkpoints(Checkpoints.in(folder).resume(true));
    Toy.weights(trainer, Toy.signs(10));
    Files.writeString(
        Collections.max(CheckpointFolder.checkpointsIn(folder)).resolve(StoredCheckpoint.MODEL),
        "damaged");

    List<String> notices = new ArrayList<>();
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    PrintStream stderr = System.err;
    System.setErr(new PrintStream(log, true, UTF_8));
    try {
      Toy.weights(trainer.listener(Toy.noticing(notices)), Toy.signs(10));
    } finally {
      System.setErr(stderr);
    }
    assertThat(log.toString(UTF_8).lines().filter(line -> line.contains("is damaged")))
        .singleElement()
        .asString()
        .contains("WARN", "run\\u001b[2J");
    assertThat(notices.get(0)).startsWith("warning: the checkpoint");
  }
}
