package dev.lockstep.model.internal.networks;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.model.internal.columns.Bins;
import dev.lockstep.model.internal.columns.EmbeddedColumn;
import dev.lockstep.model.internal.columns.Features;
import java.util.Collections;

/**
 * The sizes of an {@link Ensemble}, and of its training, that follow from a table's.
 *
 * <p>Work is counted in the multiplications of forward passes. A run has a budget of them, so a
 * small table gets many members. A large one gets the least that a row should have, and its time is
 * then in proportion to its rows.
 */
record EnsembleSizing(Workload work) {
  private static final int TINY = 2000;
  private static final int SMALL = 10_000;

  private static final double RUN_BUDGET = 3.6e11;
  private static final double LEAST_ROW_BUDGET = 250e3;

  /** What the members' weights may come to, since each step's update goes over them all. */
  private static final double MOST_WEIGHTS = 0.7e6;

  private static final double MOST_TABLE_WEIGHTS = 30e6;
  private static final int MOST_MEMBERS = 16;
  private static final int WIDE = 256;
  private static final int NARROW = 128;

  private static final int PATIENT_STEPS = 1000;

  ObjectNode defaults() {
    ObjectNode job = Json.object();
    job.set("model", model());
    job.putObject("optimizer")
        .put("type", "adamw")
        .put("lr", overfitsAtOnce() ? 0.003 : 0.005)
        .put("weight_decay", weightDecay());
    long steps = work.stepsPerEpoch(batchSize());
    // The average looks back so many steps. A run of few epochs must leave its start behind.
    long horizon = clamp(work.automatic() ? 2 * steps : steps / 2, 4, 1000);
    ObjectNode train =
        job.putObject("train")
            .put("batch_size", batchSize())
            .put("average_weights", Math.round(1e4 - 1e4 / horizon) / 1e4);
    if (work.automatic()) {
      train.put("epochs", epochs());
      train.putObject("early_stopping").put("patience", clamp(PATIENT_STEPS / steps, 3, 20));
      job.putObject("schedule")
          .put("type", "cosine")
          .put("length", epochs() * steps)
          .put("floor", 0.1);
    }
    return job;
  }

  /**
   * Columns that bring their own networks need only a linear layer, and more would memorise
   * n-grams.
   */
  private ObjectNode model() {
    int width = overfitsAtOnce() || members(WIDE) < 2 ? NARROW : WIDE;
    int embedded = work.features().of(EmbeddedColumn.class).size();
    int depth = embedded < work.features().columns().size() ? 2 : 0;
    ObjectNode model =
        Json.object()
            .put("type", Ensemble.TYPE)
            .put(Ensemble.MEMBERS, depth == 0 ? 1 : Math.max(1, members(width)))
            .put("embedding_dim", embedding())
            .put("dropout", work.rows() < SMALL ? 0.2 : 0.1);
    Collections.nCopies(depth, width).forEach(model.putArray("hidden")::add);
    return model;
  }

  /**
   * A few validation rows cannot tell when to stop, so such a table is trained gently. One of many
   * classes is not: it needs large logits, which that would hold down.
   */
  private boolean overfitsAtOnce() {
    return work.rows() < TINY && work.outputs() == 1;
  }

  private double weightDecay() {
    if (work.outputs() > 1) {
      return work.rows() < SMALL ? 0.1 : 0.02;
    }
    return overfitsAtOnce() ? 1.5 : work.rows() < SMALL ? 0.3 : 0.1;
  }

  private int embedding() {
    int columns = work.features().columns().size();
    return columns <= 64 ? 8 : columns <= 256 ? 4 : 2;
  }

  private int batchSize() {
    long size = Long.highestOneBit(Math.round(1.5 * Math.sqrt((double) work.rows())));
    return (int) clamp(size, overfitsAtOnce() && work.rows() >= 400 ? 64 : 32, 1024);
  }

  /** Enough to pass 1.5 million rows. A table of many millions needs fewer than 10. */
  private long epochs() {
    long least = clamp(Math.round(1e7 / work.rows()), 3, 10);
    return clamp(Math.round(1.5e6 / work.rows()), least, 70);
  }

  /** How many of this width the budgets allow. */
  private int members(int width) {
    Features features = work.features();
    double bins = features.bins().stream().mapToInt(Bins::count).sum();
    double inputs = (double) Ensemble.inputs(features, embedding(), work.outputs());
    double each = bins * embedding() + (inputs + width + work.outputs()) * width;
    double ofRow = Math.max(LEAST_ROW_BUDGET, RUN_BUDGET / work.rows() / epochs());
    double attention = TargetAttention.multiplications(features, embedding());
    double byWork = Math.min(MOST_WEIGHTS / each, ofRow / (each + attention));
    double byTables = MOST_TABLE_WEIGHTS / Ensemble.ids(features) / embedding();
    return (int) Math.min(MOST_MEMBERS, Math.min(byWork, byTables));
  }

  private static long clamp(long value, long least, long most) {
    return Math.max(least, Math.min(most, value));
  }
}
