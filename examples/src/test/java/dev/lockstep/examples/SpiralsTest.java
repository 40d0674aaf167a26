package dev.lockstep.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.train.Fit;
import org.junit.jupiter.api.Test;

class SpiralsTest {
  @Test
  void theExampleSeparatesTheSpirals() {
    try (Fit fit = Spirals.train()) {
      assertThat(fit.history().last().metric("val_accuracy")).isGreaterThan(0.97);
    }
  }
}
