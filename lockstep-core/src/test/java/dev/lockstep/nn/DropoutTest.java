package dev.lockstep.nn;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DropoutTest {
  @ParameterizedTest
  @ValueSource(doubles = {0.0001, 0.1, 0.5, 0.97})
  void itDropsItsShareAtEveryPlaceAndKeepsTheMean(double probability) {
    try (Scope scope = Scope.open()) {
      Tensor.manualSeed(1);
      Tensor ones = Tensor.ones(100_003, 5).transpose(0, 1);
      Dropout dropout = new Dropout(probability);
      Tensor first = dropout.forward(ones);
      double noise = 5 * Math.sqrt(probability * (1 - probability) / 100_003);
      for (double share : first.eq(0).to(DType.FLOAT64).mean(1).toDoubleArray()) {
        assertThat(share).isCloseTo(probability, within(noise));
      }
      assertThat(first.mean().item()).isCloseTo(1, within(noise / (1 - probability)));
      assertThat(dropout.forward(ones).toBytes()).isNotEqualTo(first.toBytes());
      Tensor.manualSeed(1);
      assertThat(dropout.forward(ones).toBytes()).isEqualTo(first.toBytes());
    }
  }
}
