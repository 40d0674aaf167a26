package dev.lockstep.data;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DatasetsTest {
  @TempDir Path folder;

  @Test
  void arraysOfAnyDepthKeepTheirShapes() {
    Batch batch =
        Datasets.builder()
            .input("x", new double[][][] {{{1, 2}}, {{3, 4}}})
            .input("id", Tensor.arange(2))
            .label("y", new int[] {7, 8})
            .build()
            .read(new long[] {1, 1, 0});
    assertThat(batch.inputs().get("x")).hasToString("Tensor(FLOAT32, [3, 1, 2])");
    assertThat(batch.inputs().get("x").toFloatArray()).containsExactly(3, 4, 3, 4, 1, 2);
    assertThat(batch.inputs().get("id").toLongArray()).containsExactly(1, 1, 0);
    assertThat(batch.labels().only().toLongArray()).containsExactly(8, 8, 7);
  }

  @Test
  void raggedOrUnequalArraysAreNamed() {
    assertThatThrownBy(() -> Datasets.of(new float[][] {{1, 2}, {3}}, new int[2]))
        .hasMessageContaining("row 1 of \"input\"");
    assertThatThrownBy(() -> Datasets.of(new float[2][1], new int[3]))
        .hasMessageContaining("\"label\" has 3 rows");
  }

  @Test
  void aBatchSpansMappedBlocks() {
    Tensor ids = Tensor.arange(5);
    Blocks.write(
        folder.resolve("0.safetensors"),
        Batch.of(ids.narrow(0, 0, 3).to(DType.UINT8), ids.narrow(0, 0, 3)));
    Blocks.write(
        folder.resolve("1.safetensors"),
        Batch.of(ids.narrow(0, 3, 2).to(DType.UINT8), ids.narrow(0, 3, 2)));
    Dataset blocks = Blocks.open(folder);
    assertThat(blocks.size()).isEqualTo(5);
    assertThat(blocks.read(new long[] {4, 0, 3, 2}).tensors())
        .hasSize(2)
        .allSatisfy(each -> assertThat(each.toLongArray()).containsExactly(4, 0, 3, 2));
    assertThat(blocks.slice(2, 4).read(new long[] {1}).labels().only().item()).isEqualTo(3);

    Blocks.write(folder.resolve("2.safetensors"), Batch.of(ids, ids));
    assertThatThrownBy(() -> Blocks.open(folder))
        .hasMessageContainingAll("2.safetensors", "another type or shape");
  }
}
