package dev.lockstep.model.internal.networks;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.model.internal.columns.Bins;
import dev.lockstep.model.internal.columns.Categorical;
import dev.lockstep.model.internal.columns.Features;

/**
 * The sizes of an {@link Ensemble}, and of its training, that follow from a table's.
 *
 * <p>Work is counted in the multiplications of a forward pass. An epoch has a budget of them, so a
 * small table gets many members, and a large one a cheap form whose time is in proportion to its
 * rows.
 */
record EnsembleSizing(Workload work, int embedding) {
  private static final int TINY = 2000;
  private static final int SMALL = 10_000;
  private static final double EPOCH_BUDGET = 6e9;
  private static final double LEAST_ROW_BUDGET = 250e3;
  private static final int MOST_MEMBERS = 12;
  private static final int WIDE = 256;
  private static final int NARROW = 128;

  /** What the members' weights may come to, since each step's update goes over them all. */
  private static final double MOST_WEIGHTS = 1.2e6;

  private static final double MOST_TABLE_WEIGHTS = 30e6;

  /** The rows of all epochs together. */
  private static final double RUN_ROWS = 1.5e6;

  private static final int LEAST_EPOCHS = 10;
  private static final int MOST_EPOCHS = 100;
  private static final int PATIENT_STEPS = 1000;

  ObjectNode defaults() {
    ObjectNode job = Json.object();
    int width = members(WIDE) >= 2 ? WIDE : NARROW;
    job.putObject("model")
        .put("type", Ensemble.TYPE)
        .put(Ensemble.MEMBERS, Math.max(1, members(width)))
        .put("dropout", work.rows() < SMALL ? 0.2 : 0.1)
        .putArray("hidden")
        .add(width)
        .add(width);
    job.putObject("optimizer").put("type", "adamw").put("weight_decay", weightDecay());
    long steps = work.stepsPerEpoch(batchSize());
    // The average looks back so many steps. A run of few epochs must leave its start behind.
    long horizon = clamp(work.automatic() ? 2 * steps : steps / 2, 4, 1000);
    ObjectNode train =
        job.putObject("train")
            .put("batch_size", batchSize())
            .put("average_weights", Math.round(1e4 - 1e4 / horizon) / 1e4);
    if (work.automatic()) {
      long epochs = clamp(Math.round(RUN_ROWS / work.rows()), LEAST_EPOCHS, MOST_EPOCHS);
      train.put("epochs", epochs);
      train.putObject("early_stopping").put("patience", clamp(PATIENT_STEPS / steps, 4, 20));
      job.putObject("schedule")
          .put("type", "cosine")
          .put("length", epochs * steps)
          .put("floor", 0.1);
    }
    return job;
  }

  /**
   * A few validation rows cannot tell when to stop, so on a small table a strong decay makes that
   * matter less. Many classes need large logits, which it would hold down.
   */
  private double weightDecay() {
    if (work.outputs() > 1) {
      return work.rows() < SMALL ? 0.1 : 0.02;
    }
    return work.rows() < TINY ? 1 : work.rows() < SMALL ? 0.3 : 0.1;
  }

  private int batchSize() {
    return (int)
        clamp(Long.highestOneBit(Math.round(1.5 * Math.sqrt((double) work.rows()))), 32, 1024);
  }

  /** How many of this width the budgets allow. */
  private int members(int width) {
    Features features = work.features();
    double embedded = features.bins().stream().mapToInt(Bins::count).sum() * (double) embedding;
    double each =
        embedded + (Ensemble.inputs(features, embedding) + width + work.outputs()) * (double) width;
    double ids =
        features.of(Categorical.class).stream()
            .mapToDouble(column -> column.vocabulary().size())
            .sum();
    double ofRow = Math.min(MOST_WEIGHTS, Math.max(LEAST_ROW_BUDGET, EPOCH_BUDGET / work.rows()));
    return (int)
        Math.min(MOST_MEMBERS, Math.min(ofRow / each, MOST_TABLE_WEIGHTS / (ids * embedding)));
  }

  private static long clamp(long value, long least, long most) {
    return Math.max(least, Math.min(most, value));
  }
}
