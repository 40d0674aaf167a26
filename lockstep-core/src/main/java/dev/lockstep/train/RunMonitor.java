package dev.lockstep.train;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Spelling;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.Modes;
import dev.lockstep.optim.Interval;
import dev.lockstep.optim.Schedule;
import dev.lockstep.strategy.internal.reduce.Votes;
import dev.lockstep.strategy.internal.step.StepResult;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.train.internal.Evaluated;
import dev.lockstep.train.internal.checkpoint.Checkpointed;
import dev.lockstep.train.internal.checkpoint.RunControl;
import dev.lockstep.train.internal.checkpoint.RunState;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All that happens between steps: the clock, the schedule, early stopping, the history and the
 * listeners. Replica 0 of each rank calls it.
 */
final class RunMonitor implements Checkpointed, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Trainer.class);

  private final LoopSettings settings;
  private final Training training;
  private final RunControl control;
  private final double baseRate;
  private final @Nullable BestWeights bestWeights;
  private final List<Report> epochs = new ArrayList<>();
  private final List<Report> validations = new ArrayList<>();
  private final Stragglers stragglers;
  private final Map<String, Parameter> parameters;
  private final Modes modes;
  private volatile Schedule schedule;
  private RunningTotals epoch = new RunningTotals();
  private RunningTotals period = new RunningTotals();
  private long clock;

  private @Nullable Report best;
  private @Nullable Set<String> frozenWhenSaved;
  private @Nullable Set<String> inEvaluationWhenSaved;
  private boolean warnedOfModes;

  RunMonitor(Training training, RunWeights weights, double baseRate) {
    settings = training.settings;
    control = training.control;
    this.training = training;
    this.baseRate = baseRate;
    schedule = settings.schedule().withDirections(settings::higherIsBetter);
    modes = new Modes(training.model());
    stragglers = new Stragglers(training.replicas.ranks().members());
    parameters = training.model().parameters();
    EarlyStopping rule = settings.earlyStopping();
    bestWeights =
        rule == null
            ? null
            : new BestWeights(new Patience(rule, settings.higherIsBetter(rule.monitor)), weights);
  }

  void start() {
    if (training.communicator().rank() == 0) {
      training.replicas.ranks().session().oversubscription().ifPresent(training::warn);
      training.noticeStart();
    }
    settings.listeners().forEach(listener -> listener.onStart(training));
    // After the listeners, which may freeze at the start what they have thawed since.
    Set<String> frozen = frozenWhenSaved;
    if (frozen != null) {
      parameters.forEach((name, parameter) -> parameter.frozen(frozen.contains(name)));
    }
    if (inEvaluationWhenSaved != null) {
      modes.trainExcept(inEvaluationWhenSaved);
    }
    clock = System.nanoTime();
  }

  void afterStep(StepResult result) {
    long now = System.nanoTime();
    double seconds = (now - clock) / 1e9;
    clock = now;
    long step = control.steps() + 1;
    control.setSteps(step);
    if (training.communicator().rank() == 0) {
      stragglers.observe(result.busyNanos()).forEach(training::warn);
      warnOfModes();
    }
    if ((result.votes() & Votes.CHECKPOINT) != 0) {
      control.wantCheckpoint(training.communicator().rank() == 0);
    }
    epoch.add(result, seconds);
    period.add(result, seconds);
    Report report = RunningTotals.ofStep(epochs.size() + 1, step, result, seconds);
    schedule = schedule.after(Interval.STEP, report.metrics());
    tell(listener -> listener.afterStep(training, report));
    if (period.steps() >= settings.logEvery()) {
      log(period.report(report.epoch(), step, Map.of("learning_rate", result.rate())));
      period = new RunningTotals();
    }
  }

  /** {@code start} is when the validation began, by {@link System#nanoTime}. */
  void addValidation(Evaluated scores, long start) {
    Map<String, Double> values = scores.validated();
    Report report = Report.of(epochs.size() + 1, control.steps(), scores, values, start);
    validations.add(report);
    schedule = schedule.after(Interval.STEP, values);
    if (bestWeights != null && bestWeights.observe(report)) {
      training.stop();
    }
    schedule
        .monitored()
        .forEach(name -> UndefinedMonitor.refuse("the schedule", name, validations));
    if (bestWeights == null && settings.checkpoints() != null) {
      UndefinedMonitor.refuse("the choice of the best checkpoint", "val_loss", validations);
    }
  }

  /** Tells the listeners of the validation that has just been added. */
  void afterValidation(long start) {
    Report report = validations.get(validations.size() - 1);
    tell(listener -> listener.afterValidation(training, report));
    clock += System.nanoTime() - start;
  }

  void afterEpoch() {
    Map<String, Double> validated =
        validations.isEmpty() ? Map.of() : validations.get(validations.size() - 1).metrics();
    Report report = epoch.report(epochs.size() + 1, control.steps(), validated);
    epoch = new RunningTotals();
    epochs.add(report);
    // A name that only a custom validation or loss could have given is checked here.
    schedule.monitored().forEach(report::metric);
    schedule = schedule.after(Interval.EPOCH, report.metrics());
    LOG.info("epoch {}: {}", report.epoch(), report);
    tell(listener -> listener.afterEpoch(training, report));
  }

  void end() {
    if (bestWeights != null) {
      best = bestWeights.restore();
    }
    settings.listeners().forEach(listener -> listener.onEnd(training, history()));
  }

  /** For a step of this epoch, with so many before it. Any thread may ask. */
  double rateAfter(long before) {
    long steps = training.stepsPerEpoch() * training.epochs();
    return baseRate
        * schedule.factor(new Schedule.Position(before, epochs.size(), steps, training.epochs()));
  }

  int epochsDone() {
    return epochs.size();
  }

  /** The steps that were taken before the epoch under way. */
  long epochStart() {
    return control.steps() - epoch.steps();
  }

  /** The step of the last validation, or -1. */
  long validatedAt() {
    return validations.isEmpty() ? -1 : validations.get(validations.size() - 1).step();
  }

  @Override
  public Map<String, Tensors> tensors() {
    return Optional.ofNullable(bestWeights)
        .flatMap(BestWeights::weights)
        .map(best -> Map.of(StoredCheckpoint.BEST, best))
        .orElse(Map.of());
  }

  @Override
  public void save(ObjectNode json, Map<String, byte[]> files) {
    if (validatedAt() == control.steps()) {
      Report last = validations.get(validations.size() - 1);
      double score =
          bestWeights != null
              ? bestWeights.patience.score(last)
              : -last.metrics().getOrDefault("val_loss", Double.NaN);
      json.put(StoredCheckpoint.SCORE, Double.isFinite(score) ? score : null);
    }
    json.set("epoch_sums", epoch.toJson());
    json.set("period_sums", period.toJson());
    Arrays.stream(schedule.state()).forEach(json.putArray("schedule")::add);
    json.set("early_stopping", bestWeights == null ? null : bestWeights.patience.toJson());
    parameters.keySet().stream()
        .filter(name -> requireNonNull(parameters.get(name)).isFrozen())
        .forEach(json.putArray("frozen")::add);
    modes.inEvaluation().forEach(json.putArray("in_evaluation")::add);
    epochs.stream().map(Report::toJson).forEach(json.putArray("epochs")::add);
    validations.stream().map(Report::toJson).forEach(json.putArray("validations")::add);
    ArrayNode stateful = json.putArray("listeners");
    for (int index = 0; index < settings.listeners().size(); index++) {
      byte[] saved = settings.listeners().get(index).saveState();
      if (saved.length > 0) {
        stateful.add(index);
        files.put(RunState.listenerFile(index), saved.clone());
      }
    }
  }

  @Override
  public Optional<String> obstacle(JsonNode json) {
    long done = json.path("step").asLong();
    if (done <= training.epochs() * training.stepsPerEpoch()) {
      return Optional.empty();
    }
    String asked = Spelling.count(training.epochs(), "epoch") + " asked for";
    return Optional.of("it has done " + Spelling.count(done, "step") + ", more than the " + asked);
  }

  @Override
  public void restore(JsonNode json, Map<String, byte[]> files) {
    epoch = RunningTotals.fromJson(json.path("epoch_sums"));
    period = RunningTotals.fromJson(json.path("period_sums"));
    schedule =
        schedule.withState(
            json.path("schedule").valueStream().mapToDouble(JsonNode::asDouble).toArray());
    if (bestWeights != null) {
      bestWeights.resume(json.path("early_stopping"));
    }
    frozenWhenSaved = names(json.path("frozen"));
    inEvaluationWhenSaved = json.has("in_evaluation") ? names(json.path("in_evaluation")) : null;
    json.path("epochs").forEach(report -> epochs.add(Report.fromJson(report)));
    json.path("validations").forEach(report -> validations.add(Report.fromJson(report)));
    for (int index = 0; index < settings.listeners().size(); index++) {
      Optional.ofNullable(files.get(RunState.listenerFile(index)))
          .ifPresent(settings.listeners().get(index)::restoreState);
    }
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

  private static Set<String> names(JsonNode list) {
    return list.valueStream().map(JsonNode::asText).collect(Collectors.toSet());
  }

  /** It is allowed, but more often a listener has forgotten to switch back. */
  private void warnOfModes() {
    if (!warnedOfModes && modes.areAllInEvaluation()) {
      warnedOfModes = true;
      training.warn(
          "step "
              + control.steps()
              + " was taken with the whole model in evaluation mode. Unless that is meant, call setTraining(true) on it.");
    }
  }

  /**
   * The event will not come again, so a loss that interrupts one listener is kept from the rest.
   */
  private void tell(Consumer<Listener> event) {
    LockstepException loss = null;
    for (Listener listener : settings.listeners()) {
      try {
        event.accept(listener);
      } catch (LockstepException e) {
        if (!training.replicas.ranks().isRegrouping()) {
          throw e;
        }
        loss = e;
      }
    }
    if (loss != null) {
      throw loss;
    }
  }

  private void log(Report report) {
    LOG.info(
        "step {}: {}, {} ms/step",
        report.step(),
        report,
        Math.round(report.seconds() * 1e5 / report.steps()) / 100.0);
    tell(listener -> listener.onLog(training, report));
  }
}
