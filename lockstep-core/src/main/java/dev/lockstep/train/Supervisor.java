package dev.lockstep.train;

import dev.lockstep.optim.Interval;
import dev.lockstep.optim.Schedule;
import dev.lockstep.strategy.internal.ReplicaStep;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All that happens between steps: the clock, the schedule, early stopping, the history and the
 * listeners. Only worker 0 calls it.
 */
final class Supervisor implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Trainer.class);

  private final LoopSettings settings;
  private final Training training;
  private final double baseRate;
  private final @Nullable BestWeights bestWeights;
  private final List<Report> epochs = new ArrayList<>();
  private final List<Report> validations = new ArrayList<>();
  private Schedule schedule;
  private Stretch epoch = new Stretch();
  private Stretch period = new Stretch();
  private long step;
  private long clock;

  private @Nullable Report best;

  Supervisor(LoopSettings settings, Training training, double baseRate) {
    this.settings = settings;
    this.training = training;
    this.baseRate = baseRate;
    schedule = settings.schedule();
    EarlyStopping rule = settings.earlyStopping();
    bestWeights =
        rule == null ? null : new BestWeights(rule, settings.higherIsBetter(rule.monitor));
  }

  void start() {
    settings.listeners().forEach(listener -> listener.onStart(training));
    clock = System.nanoTime();
  }

  void afterStep(ReplicaStep.Result result) {
    long now = System.nanoTime();
    double seconds = (now - clock) / 1e9;
    clock = now;
    step++;
    epoch.add(result, seconds);
    period.add(result, seconds);
    Report report = Stretch.ofStep(epochs.size() + 1, step, result, seconds);
    schedule = schedule.after(Interval.STEP, report.metrics());
    settings.listeners().forEach(listener -> listener.afterStep(training, report));
    if (period.steps() == settings.logEvery()) {
      log(period.report(report.epoch(), step, Map.of("learning_rate", result.rate())));
      period = new Stretch();
    }
  }

  void afterValidation(Report scores) {
    Map<String, Double> values = new LinkedHashMap<>();
    scores.metrics().forEach((name, value) -> values.put(LoopSettings.VALIDATED + name, value));
    Report report =
        new Report(
            epochs.size() + 1, step, scores.steps(), scores.rows(), scores.seconds(), values);
    long start = System.nanoTime();
    validations.add(report);
    schedule = schedule.after(Interval.STEP, values);
    if (bestWeights != null && bestWeights.observe(report, training.model())) {
      training.stop();
    }
    settings.listeners().forEach(listener -> listener.afterValidation(training, report));
    clock += (long) (scores.seconds() * 1e9) + System.nanoTime() - start;
  }

  void afterEpoch() {
    Map<String, Double> validated =
        validations.isEmpty() ? Map.of() : validations.get(validations.size() - 1).metrics();
    Report report = epoch.report(epochs.size() + 1, step, validated);
    epoch = new Stretch();
    epochs.add(report);
    // A name that only a custom validation or loss could have given is checked here.
    schedule.monitored().forEach(report::metric);
    schedule = schedule.after(Interval.EPOCH, report.metrics());
    LOG.info("epoch {}: {}", report.epoch(), report);
    settings.listeners().forEach(listener -> listener.afterEpoch(training, report));
  }

  void end() {
    if (bestWeights != null) {
      best = bestWeights.restore(training.model());
    }
    settings.listeners().forEach(listener -> listener.onEnd(training, history()));
  }

  double nextRate() {
    long steps = training.stepsPerEpoch() * training.epochs();
    return baseRate
        * schedule.factor(new Schedule.Position(step, epochs.size(), steps, training.epochs()));
  }

  boolean isStopped() {
    return training.isStopped();
  }

  History history() {
    return new History(epochs, validations, best);
  }

  @Override
  public void close() {
    if (bestWeights != null) {
      bestWeights.close();
    }
  }

  private void log(Report report) {
    LOG.info(
        "step {}: {}, {} ms/step",
        step,
        report,
        Math.round(report.seconds() * 1e5 / report.steps()) / 100.0);
    settings.listeners().forEach(listener -> listener.onLog(training, report));
  }
}
