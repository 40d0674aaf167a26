package dev.lockstep.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.Reference;
import dev.lockstep.tensor.internal.safetensors.SafetensorsHeader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SafetensorsTest {
  @TempDir Path folder;

  @Test
  void everyTypeAndLayoutComesBack() {
    Tensors tensors =
        Tensors.of("scalar", Tensor.scalar(2))
            .with("none", Tensor.zeros(0, 3))
            .with("large", Tensor.randn(700, 500).transpose(0, 1));
    for (DType type : DType.values()) {
      tensors = tensors.with(type.name(), Tensor.arange(3).to(type));
    }
    Safetensors.write(folder.resolve("all"), tensors);
    Tensors read = Safetensors.read(folder.resolve("all"));
    Reference.assertClose(read, tensors);
    assertThat(read.get("BFLOAT16").dtype()).isEqualTo(DType.BFLOAT16);
  }

  @Test
  void aCutOrScrambledFileIsReadOrRefusedAndNeverCrashes() throws IOException {
    Path file = folder.resolve("weights");
    Safetensors.write(file, Tensors.of("a", Tensor.ones(2, 3)).with("b", Tensor.arange(4)));
    byte[] whole = Files.readAllBytes(file);
    for (int length = 0; length < whole.length; length++) {
      Files.write(file, Arrays.copyOf(whole, length));
      assertThatThrownBy(() -> Safetensors.read(file))
          .isInstanceOf(BadInputException.class)
          .hasMessageContaining("weights");
    }
    Random random = new Random(0);
    for (int trial = 0; trial < 500; trial++) {
      byte[] scrambled = whole.clone();
      scrambled[random.nextInt(whole.length)] = (byte) random.nextInt();
      Files.write(file, scrambled);
      try (Scope scope = Scope.open()) {
        assertThat(Safetensors.read(file).asMap()).hasSize(2);
      } catch (BadInputException e) {
        assertThat(e).hasMessageContaining("weights");
      }
    }
  }

  @Test
  void anOversizedHeaderIsRefusedUnread() throws IOException {
    int length = SafetensorsHeader.MAX_BYTES + 8;
    Path file =
        Files.write(
            folder.resolve("huge"),
            ByteBuffer.allocate(length + 8).order(ByteOrder.LITTLE_ENDIAN).putLong(length).array());
    assertThatThrownBy(() -> Safetensors.read(file)).hasMessageContaining("the limit is 16777216");
  }
}
