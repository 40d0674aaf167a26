package dev.lockstep.optim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.Reference;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ScheduleReferenceTest {
  private static Schedule named(String name, Interval interval) {
    return switch (name) {
      case "warmup" -> Schedules.warmup(4, interval);
      case "step" -> Schedules.step(3, 0.5, interval);
      case "cosine" -> Schedules.cosine(0.1, interval);
      default ->
          Schedules.plateau("loss", interval)
              .factor(0.5)
              .patience(1)
              .cooldown(1)
              .floor(0.2)
              .build();
    };
  }

  @ParameterizedTest
  @ValueSource(strings = {"warmup", "step", "cosine", "plateau"})
  void everyScheduleGivesPyTorchsRatesPerStepAndPerEpoch(String name) {
    JsonNode values = Reference.numbers("schedule/values");
    JsonNode rates = Reference.numbers("schedule/" + name);
    for (Interval interval : Interval.values()) {
      Interval other = interval == Interval.STEP ? Interval.EPOCH : Interval.STEP;
      Schedule schedule = Schedules.constant().times(named(name, interval));
      for (int i = 0; i < values.size(); i++) {
        Schedule.Position position =
            interval == Interval.STEP
                ? new Schedule.Position(i, 0, values.size(), 1)
                : new Schedule.Position(7L * i + 3, i, 7L * values.size(), values.size());
        assertThat(schedule.factor(position))
            .as("%s %d", interval, i)
            .isCloseTo(rates.get(i).asDouble(), within(1e-9));
        schedule =
            schedule
                .after(other, Map.of("loss", 0.0))
                .after(interval, Map.of("loss", values.get(i).asDouble()));
      }
    }
  }
}
