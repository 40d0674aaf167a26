package dev.lockstep.strategy.internal.weights;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RowUpdaterTest {
  /** A block has 32 of these rows. */
  private static final int WIDTH = 1000;

  @ParameterizedTest
  @CsvSource({"5, false", "32, false", "70, false", "70, true"})
  void eachGivenRowChangesOnceAndNoOther(int count, boolean byColumns) {
    try (Scope scope = Scope.open()) {
      Tensor weights =
          byColumns ? Tensor.randn(WIDTH, 101).transpose(0, 1) : Tensor.randn(101, WIDTH);
      Tensor visits = Tensor.zeros(101, 1);
      long[] ids = LongStream.range(0, count).map(i -> i * 37 % 101).toArray();
      Tensor sums = Tensor.randn(count, WIDTH);
      Tensor expected = Tensor.call("index_add", weights, 0, Tensor.of(ids), sums).get(0);

      new RowUpdater(weights, Tensors.of("visits", visits))
          .update(
              new RowSum.OnHost(ids, sums),
              (rows, gradient, state) -> {
                rows.addInPlace(gradient, 1);
                state.only().copyFrom(state.only().add(1));
              });

      assertThat(weights.toBytes()).isEqualTo(expected.toBytes());
      assertThat(visits.toLongArray()).isEqualTo(Tensor.of(ids).oneHot(101).sum(0).toLongArray());
    }
  }
}
