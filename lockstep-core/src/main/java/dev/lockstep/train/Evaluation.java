package dev.lockstep.train;

import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.internal.BatchReader;
import dev.lockstep.internal.Packet;
import dev.lockstep.metrics.internal.Scores;
import dev.lockstep.tensor.Scope;
import dev.lockstep.train.internal.Evaluated;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.ObjLongConsumer;

/** Runs a model over a dataset on all workers, each taking its slice of every batch. */
final class Evaluation {
  private Evaluation() {}

  /**
   * All workers call it together, and get the same scores, or none if any was told to {@code
   * giveUp}.
   */
  static Optional<Evaluated> score(
      Replica replica, Objective objective, Dataset data, BatchPlan plan, BooleanSupplier giveUp) {
    return replica.evaluating(
        () -> {
          Scores own = new Scores(objective.scored());
          boolean whole =
              forEachBatch(
                  replica,
                  data,
                  plan,
                  giveUp,
                  (batch, step) -> objective.score(replica.model(), replica.planner, batch, own));
          List<Packet.Reader> parts =
              replica.peers().gather("evaluate", whole ? own.write(new Packet()) : new Packet());
          // One replica merges, since a metric's state may be as large as the data.
          return parts.stream().allMatch(Packet.Reader::hasMore)
              ? Optional.of(replica.fromFirst("evaluate", () -> merge(objective, parts, plan)))
              : Optional.empty();
        });
  }

  /** Of workers that each wrote their {@link Scores}. */
  static Evaluated merge(Objective objective, List<Packet.Reader> parts, BatchPlan plan) {
    Scores all = new Scores(objective.scored());
    parts.forEach(all::merge);
    return new Evaluated(plan.stepsPerEpoch(), all.rows(), all.values());
  }

  /** Runs the user's validation. Worker 0's values count. */
  static Evaluated custom(Replica replica, Validation validation, Dataset data) {
    Packet own = new Packet();
    replica
        .evaluating(() -> validation.validate(replica, data))
        .forEach((name, value) -> own.put(name).put(value));
    Map<String, Double> values = new TreeMap<>();
    for (Packet.Reader first = replica.peers().gather("the end of a validation", own).get(0);
        first.hasMore(); ) {
      values.put(first.text(), first.number());
    }
    return new Evaluated(0, replica.slices.rowsOf(data), values);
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
    try (BatchReader<Batch> reader = replica.slices.reader(data, plan, 0, 0)) {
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
}
