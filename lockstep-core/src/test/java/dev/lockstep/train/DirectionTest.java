package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.data.Dataset;
import dev.lockstep.metrics.Metrics;
import dev.lockstep.optim.Interval;
import dev.lockstep.optim.Plateau;
import dev.lockstep.optim.Schedule;
import dev.lockstep.optim.Schedules;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Whether a monitored value should rise or fall. */
class DirectionTest {
  private static final Dataset DATA = Toy.signs(10);

  private static Plateau.Builder impatient(String monitor) {
    return Schedules.plateau(monitor, Interval.EPOCH).patience(0);
  }

  /** The last rate of a run that starts at 0.5, and whose one metric rises at each validation. */
  private static double lastRate(String metric, boolean higherIsBetter, Schedule schedule) {
    AtomicInteger validations = new AtomicInteger();
    AtomicReference<Double> rate = new AtomicReference<>();
    Toy.classifier()
        .replicas(1)
        .epochs(3)
        .metrics(
            Metrics.ofSums(
                metric,
                higherIsBetter,
                (output, labels) -> new double[] {validations.incrementAndGet()},
                sums -> sums[0]))
        .schedule(Schedules.constant().times(schedule))
        .listener(Toy.afterStep((training, step) -> rate.set(step.metric("learning_rate"))))
        .build()
        .fit(DATA, DATA)
        .close();
    return rate.get();
  }

  @ParameterizedTest
  @CsvSource({"auc,true,0.5", "profit,true,0.5", "regret,false,0.05", "lost_auc,false,0.05"})
  void aPlateauFollowsTheTrainersMetric(String metric, boolean higherIsBetter, double rate) {
    assertThat(lastRate(metric, higherIsBetter, impatient("val_" + metric).build()))
        .isEqualTo(rate);
  }

  @Test
  void aGivenDirectionWins() {
    assertThat(lastRate("auc", true, impatient("val_auc").maximize(false).build())).isEqualTo(0.05);
  }

  @ParameterizedTest
  @CsvSource({
    "val_auc,1",
    "val_y_top_5,1",
    "val_average_precision,1",
    "val_log_loss,0.1",
    "val_loss_recall,0.1"
  })
  void withoutATrainerAPlateauGoesByTheName(String monitor, double factor) {
    Schedule schedule =
        impatient(monitor)
            .build()
            .after(Interval.EPOCH, Map.of(monitor, 0.6))
            .after(Interval.EPOCH, Map.of(monitor, 0.7));
    assertThat(schedule.factor(new Schedule.Position(2, 2, 3, 3))).isEqualTo(factor);
  }

  @Test
  void earlyStoppingKeepsTheHighestAccuracyOfACustomValidation() {
    Trainer trainer =
        Toy.classifier()
            .epochs(4)
            .validation((replica, data) -> Map.of("accuracy", replica.steps() / 10.0))
            .earlyStopping(EarlyStopping.on("val_accuracy", 1))
            .build();
    try (Fit fit = trainer.fit(DATA, DATA)) {
      assertThat(fit.history().best().orElseThrow().step()).isEqualTo(4);
    }
  }
}
