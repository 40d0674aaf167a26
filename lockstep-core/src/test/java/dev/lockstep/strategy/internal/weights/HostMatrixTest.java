package dev.lockstep.strategy.internal.weights;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The oracles are libtorch's operators. The buffers are so short that a matrix takes several. */
class HostMatrixTest {
  private static HostMatrix inPieces(Tensor matrix) {
    return new HostMatrix(matrix, 4 * (int) matrix.size(1) + 1);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3, 16, 37})
  void rowsAreCopiedByIndex(int width) {
    try (Scope scope = Scope.open()) {
      long[] ids = {10, 0, 3, 4, 8, 7};
      Tensor table = Tensor.randn(11, width);
      Tensor part = Tensor.zeros(ids.length, width);

      inPieces(table).gather(ids, new HostMatrix(part));
      assertThat(part.toBytes()).isEqualTo(table.indexSelect(0, Tensor.of(ids)).toBytes());

      Tensor expected =
          Tensor.call("index_copy", table, 0, Tensor.of(ids), part.mulInPlace(2)).get(0);
      inPieces(table).scatter(ids, new HostMatrix(part));
      assertThat(table.toBytes()).isEqualTo(expected.toBytes());
    }
  }

  @ParameterizedTest
  @CsvSource({"1, 1", "16, 1", "37, 0.3"})
  void rowsAreAddedWhateverTheUnfilledOnesHold(int width, float factor) {
    try (Scope scope = Scope.open()) {
      long[] places = {1, 2, 2, 0, 3, 4, 3, 5, 2};
      long[] entries =
          IntStream.range(0, places.length)
              .mapToLong(row -> (long) row << 32 | places[row])
              .toArray();
      Tensor values = Tensor.randn(places.length, width);
      Tensor sums = Tensor.zeros(6, width);
      sums.narrow(0, 0, 2).fillNormal(0, 1);
      Tensor expected = Tensor.call("index_add", sums, 0, Tensor.of(places), values, factor).get(0);
      sums.narrow(0, 2, 4).fill(Double.NaN);

      assertThat(inPieces(sums).add(inPieces(values), entries, factor, 2)).isEqualTo(6);
      assertThat(sums.toFloatArray()).containsExactly(expected.toFloatArray(), within(1e-5f));
    }
  }

  @Test
  void aRowOutOfRangeOrAFreedMatrixIsRefused() {
    try (Scope scope = Scope.open()) {
      Tensor table = Tensor.zeros(11, 2);
      HostMatrix rows = inPieces(table);
      HostMatrix part = inPieces(Tensor.zeros(1, 2));
      for (long id : new long[] {-1, 11, 12}) {
        assertThatThrownBy(() -> rows.scatter(new long[] {id}, part))
            .isInstanceOf(IndexOutOfBoundsException.class);
      }
      table.close();
      assertThatThrownBy(() -> rows.scatter(new long[] {0}, part)).hasMessageContaining("freed");
    }
  }
}
