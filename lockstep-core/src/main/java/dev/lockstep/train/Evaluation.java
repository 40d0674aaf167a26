package dev.lockstep.train;

import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.internal.BatchReader;
import dev.lockstep.metrics.Metric;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Output;
import dev.lockstep.strategy.internal.LossTotals;
import dev.lockstep.tensor.Scope;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ObjLongConsumer;

/** Runs a model over a dataset on all workers, each taking its slice of every batch. */
final class Evaluation {
  private record Part(long rows, LossTotals loss, List<double[]> snapshots) {}

  private final Objective objective;
  private final List<Objective.Scored> metrics;
  private final List<Metric.State> states;
  private final LossTotals loss = new LossTotals();
  private long rows;

  private Evaluation(Objective objective) {
    this.objective = objective;
    metrics = objective.scored();
    states = metrics.stream().map(each -> each.metric().newState()).toList();
  }

  /** All workers call it together, and get the same report. */
  static Report score(Replica replica, Objective objective, Dataset data, BatchPlan plan) {
    long start = System.nanoTime();
    return replica.evaluating(
        () -> {
          Evaluation own = new Evaluation(objective);
          forEachBatch(replica, data, plan, (batch, step) -> own.add(replica.model(), batch));
          List<Part> parts = replica.gather("evaluate", own.part());
          // Worker 0 alone merges, since a metric's state may be as large as the data.
          Optional<Report> report =
              replica.worker() == 0
                  ? Optional.of(
                      new Evaluation(objective).merge(parts, replica.steps(), plan, start))
                  : Optional.empty();
          return replica.gather("evaluate", report).get(0).orElseThrow();
        });
  }

  /** Calls {@code visitor} for each slice that has rows, in a scope of its own. */
  static void forEachBatch(
      Replica replica, Dataset data, BatchPlan plan, ObjLongConsumer<Batch> visitor) {
    try (BatchReader reader = replica.reader(data, plan, 0)) {
      for (long step = 0; reader.hasNext(); step++) {
        Batch batch = reader.next();
        if (batch.rows() > 0) {
          try (Scope scope = Scope.open()) {
            visitor.accept(batch, step);
          }
        }
      }
    }
  }

  private void add(Module model, Batch batch) {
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
            .add(Objective.pick(output.tensors(), name), Objective.pick(batch.labels(), name));
      }
    }
  }

  private Part part() {
    return new Part(rows, loss, states.stream().map(Metric.State::snapshot).toList());
  }

  private Report merge(List<Part> parts, long step, BatchPlan plan, long start) {
    for (Part part : parts) {
      rows += part.rows();
      loss.add(part.loss());
      for (int i = 0; i < states.size(); i++) {
        states.get(i).merge(part.snapshots().get(i));
      }
    }
    Map<String, Double> values = loss.named();
    for (int i = 0; i < states.size(); i++) {
      values.put(metrics.get(i).name(), states.get(i).value());
    }
    return new Report(
        0, step, plan.stepsPerEpoch(), rows, (System.nanoTime() - start) / 1e9, values);
  }
}
