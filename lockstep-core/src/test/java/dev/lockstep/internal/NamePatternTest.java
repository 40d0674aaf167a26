package dev.lockstep.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NamePatternTest {
  @ParameterizedTest
  @CsvSource({
    "encoder, encoder, true",
    "encoder, encoder.0.weight, true",
    "encoder, encoders.weight, false",
    "encoder, text.encoder.weight, false",
    "layers.1, layers.10.weight, false",
    "*.bias, layers.0.bias, true",
    "*.bias, layers.0.bias_scale, false",
    "*norm*, blocks.2.norm1.weight, true",
    "a.b, aXb, false",
    "tables.price (usd), tables.price (usd).weight, true",
    "*, weight, true"
  })
  void matchesAModuleWithAllBeneathIt(String pattern, String name, boolean matches) {
    assertThat(NamePattern.of(pattern).matches(name)).isEqualTo(matches);
  }

  @Test
  void cannotBeEmpty() {
    assertThatThrownBy(() -> NamePattern.of("")).hasMessageContaining("cannot be empty");
  }
}
