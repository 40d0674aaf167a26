package dev.lockstep.train;

import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.internal.BatchReader;
import dev.lockstep.internal.Packet;
import dev.lockstep.metrics.internal.Scores;
import dev.lockstep.tensor.Scope;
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
   * All workers call it together, and get the same report, or none if any of them was told to
   * {@code giveUp}.
   */
  static Optional<Report> score(
      Replica replica, Objective objective, Dataset data, BatchPlan plan, BooleanSupplier giveUp) {
    long start = System.nanoTime();
    return replica.evaluating(
        () -> {
          Scores own = new Scores(objective.scored());
          boolean whole =
              forEachBatch(
                  replica,
                  data,
                  plan,
                  giveUp,
                  (batch, step) -> objective.score(replica.model(), batch, own));
          List<Packet.Reader> parts =
              replica.peers().gather("evaluate", whole ? own.write(new Packet()) : new Packet());
          if (!parts.stream().allMatch(Packet.Reader::hasMore)) {
            return Optional.empty();
          }
          // One replica merges, since a metric's state may be as large as the data.
          return Optional.of(
              replica.fromFirst(
                  "evaluate", () -> merge(objective, parts, replica.steps(), plan, start)));
        });
  }

  /** The report of evaluations that each wrote their {@link Scores}. */
  static Report merged(
      Objective objective, List<byte[]> parts, long step, BatchPlan plan, long start) {
    return merge(objective, parts.stream().map(Packet.Reader::new).toList(), step, plan, start);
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
    try (BatchReader<Batch> reader = replica.reader(data, plan, 0, 0)) {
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

  private static Report merge(
      Objective objective, List<Packet.Reader> parts, long step, BatchPlan plan, long start) {
    Scores all = new Scores(objective.scored());
    parts.forEach(all::merge);
    return new Report(
        0, step, plan.stepsPerEpoch(), all.rows(), (System.nanoTime() - start) / 1e9, all.values());
  }
}
