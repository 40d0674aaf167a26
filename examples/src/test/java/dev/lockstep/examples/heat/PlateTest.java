package dev.lockstep.examples.heat;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PlateTest {
  /** A bar at 1 whose ends are held at 0, by its Fourier series. */
  private static double bar(double x, double time) {
    return IntStream.iterate(1, n -> n < 200, n -> n + 2)
        .mapToDouble(
            n ->
                4
                    / (n * Math.PI)
                    * Math.sin(n * Math.PI * x)
                    * Math.exp(-n * n * Math.PI * Math.PI * time))
        .sum();
  }

  @Test
  void aPlateThatCoolsFollowsTheAnalyticSolution() {
    Plate plate = new Plate(500, 100, 100, 100, 100);
    for (int step = 1; step <= Plate.STEPS; step++) {
      float[] field = plate.advance();
      double time = step * Plate.STEP_TIME;
      for (int i = 0; i < field.length && step % 10 == 0; i++) {
        int row = i / Plate.SIDE;
        double exact =
            100
                + 400
                    * bar((i % Plate.SIDE + 1) * Plate.SPACING, time)
                    * bar((row + 1) * Plate.SPACING, time);
        assertThat((double) field[i]).isCloseTo(exact, within(1.0));
      }
    }
  }
}
