package dev.lockstep.train;

import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.internal.BatchReader;
import dev.lockstep.internal.Packet;
import dev.lockstep.metrics.Metric;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Output;
import dev.lockstep.strategy.internal.LossTotals;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.Gpus;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.ObjLongConsumer;

/** Runs a model over a dataset on all workers, each taking its slice of every batch. */
final class Evaluation {

  private final Objective objective;
  private final List<Objective.Scored> metrics;
  private final List<Metric.State> states;
  private final LossTotals loss = new LossTotals();
  private long rows;

  Evaluation(Objective objective) {
    this.objective = objective;
    metrics = objective.scored();
    states = metrics.stream().map(each -> each.metric().newState()).toList();
  }

  /**
   * All workers call it together, and get the same report, or none if any of them was told to
   * {@code giveUp}.
   */
  static Optional<Report> score(
      Replica replica, Objective objective, Dataset data, BatchPlan plan, BooleanSupplier giveUp) {
    long start = System.nanoTime();
    return replica.evaluating(
        () -> {
          Evaluation own = new Evaluation(objective);
          boolean whole =
              forEachBatch(
                  replica, data, plan, giveUp, (batch, step) -> own.add(replica.model(), batch));
          List<Packet.Reader> parts =
              replica.peers().gather("evaluate", whole ? own.part() : new Packet());
          if (!parts.stream().allMatch(Packet.Reader::hasMore)) {
            return Optional.empty();
          }
          // One replica merges, since a metric's state may be as large as the data.
          return Optional.of(
              replica.fromFirst(
                  "evaluate",
                  () -> new Evaluation(objective).merge(parts, replica.steps(), plan, start)));
        });
  }

  /** The report of evaluations that each gave a {@link #part}. */
  static Report merged(
      Objective objective, List<byte[]> parts, long step, BatchPlan plan, long start) {
    return new Evaluation(objective)
        .merge(parts.stream().map(Packet.Reader::new).toList(), step, plan, start);
  }

  /** Runs the user's validation. Worker 0's values count. */
  static Report custom(Replica replica, Validation validation, Dataset data) {
    long start = System.nanoTime();
    Packet own = new Packet();
    replica
        .evaluating(() -> validation.validate(replica, data))
        .forEach((name, value) -> own.put(name).put(value));
    Map<String, Double> values = new TreeMap<>();
    for (Packet.Reader first = replica.peers().gather("the end of a validation", own).get(0);
        first.hasMore(); ) {
      values.put(first.text(), first.number());
    }
    return new Report(
        0, replica.steps(), 0, replica.rowsOf(data), (System.nanoTime() - start) / 1e9, values);
  }

  /**
   * Calls {@code visitor} for each slice that has rows, in a scope of its own. False if it gave up.
   */
  static boolean forEachBatch(
      Replica replica,
      Dataset data,
      BatchPlan plan,
      BooleanSupplier giveUp,
      ObjLongConsumer<Batch> visitor) {
    try (BatchReader reader = replica.reader(data, plan, 0, 0)) {
      for (long step = 0; reader.hasNext() && !giveUp.getAsBoolean(); step++) {
        Batch batch = reader.next();
        if (batch.rows() > 0) {
          try (Scope scope = Scope.open()) {
            visitor.accept(batch, step);
          }
        }
      }
      return !reader.hasNext();
    }
  }

  void add(Module model, Batch batch) {
    rows += batch.rows();
    TrainingStep step = objective.step();
    if (step != null) {
      loss.add(step.loss(model, batch));
    }
    if (step == null || !metrics.isEmpty()) {
      Output output = model.forward(batch.inputs(), batch.labels());
      if (step == null) {
        loss.add(objective.lossOf(output, batch));
      }
      for (int i = 0; i < metrics.size(); i++) {
        String name = metrics.get(i).output();
        states
            .get(i)
            .add(
                Gpus.toHost(Objective.pick(output.tensors(), name)),
                Objective.pick(batch.labels(), name));
      }
    }
  }

  Packet part() {
    Packet part = loss.write(new Packet().put(rows));
    states.forEach(state -> part.put(state.snapshot()));
    return part;
  }

  private Report merge(List<Packet.Reader> parts, long step, BatchPlan plan, long start) {
    for (Packet.Reader part : parts) {
      rows += part.whole();
      loss.add(LossTotals.read(part));
      states.forEach(state -> state.merge(part.numbers()));
    }
    Map<String, Double> values = loss.named();
    for (int i = 0; i < states.size(); i++) {
      values.put(metrics.get(i).name(), states.get(i).value());
    }
    return new Report(
        0, step, plan.stepsPerEpoch(), rows, (System.nanoTime() - start) / 1e9, values);
  }
}
