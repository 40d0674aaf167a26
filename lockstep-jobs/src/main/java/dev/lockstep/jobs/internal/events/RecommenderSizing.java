package dev.lockstep.jobs.internal.events;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.settings.NextItemJob;
import dev.lockstep.model.internal.recommend.RankMetric;

/** The defaults that follow from the numbers of events and items. */
public record RecommenderSizing(NextItemJob job, Histories histories) {
  private static final int MOST_FOR_FULL_SOFTMAX = 30_000;

  /** A full softmax would take every item through its tower in each step. */
  private static final int MOST_DESCRIBED_FOR_FULL_SOFTMAX = 2_000;

  private static final int NEGATIVES = 1024;

  /** From so many items on, the table and its optimizer are most of a run's memory. */
  private static final int LARGE_CATALOGUE = 500_000;

  private static final int WIDTH_OF_LARGE_CATALOGUE = 48;

  /** Where windows are long, fewer would not be worth dividing among replicas. */
  private static final int LEAST_ROWS_OF_LARGE_STEP = 64;

  private static final double MOST_EVENTS_OF_STEP = 1536;
  private static final double LEAST_EVENTS_OF_STEP = 64;
  private static final int STEPS_OF_SMALL_EPOCH = 30;

  /** With fewer events than this for each item, a model soon memorises them. */
  private static final int FEW_EVENTS_OF_ITEM = 50;

  /** What a run may spend, as events times the items that each is scored against. */
  private static final double RUN_BUDGET = 5.5e10;

  /** What the rest of an event's pass costs, as so many items. */
  private static final int ITEMS_OF_PASS = 4000;

  private static final int VALIDATED_USERS = 512;

  /** A batch pads the items that each user has had to the most that any has. */
  private static final int MOST_HIDDEN_OF_BATCH = 1 << 23;

  public ObjectNode defaults() {
    int items = histories.spec.catalogue().size();
    double targets = (double) histories.summary.targets();
    boolean full =
        items
            <= (histories.described == null
                ? MOST_FOR_FULL_SOFTMAX
                : MOST_DESCRIBED_FOR_FULL_SOFTMAX);
    JsonNode given = job.text().tree();
    int negatives = given.at("/model/negatives").asInt(full ? 0 : NEGATIVES);
    ObjectNode defaults = Json.object();
    defaults
        .putObject("model")
        .put("type", Setting.spell(job.sizes().type()))
        .put("dropout", targets < (double) FEW_EVENTS_OF_ITEM * items ? 0.5 : 0.2)
        .put("negatives", negatives);

    if (items >= LARGE_CATALOGUE && WIDTH_OF_LARGE_CATALOGUE % job.sizes().heads() == 0) {
      defaults.withObjectProperty("model").put("embedding_dim", WIDTH_OF_LARGE_CATALOGUE);
    }

    double ofStep =
        Math.max(
            LEAST_EVENTS_OF_STEP, Math.min(MOST_EVENTS_OF_STEP, targets / STEPS_OF_SMALL_EPOCH));
    long batch =
        given
            .at("/train/batch_size")
            .asLong(
                Math.max(
                    ofStep < MOST_EVENTS_OF_STEP ? 8 : LEAST_ROWS_OF_LARGE_STEP,
                    Math.round(ofStep * (double) histories.train.size() / targets)));
    long steps = (histories.train.size() - 1) / batch + 1;
    double affordable =
        RUN_BUDGET / targets / (ITEMS_OF_PASS + (negatives > 0 ? negatives : items));
    long epochs =
        given.at("/train/epochs").asLong(Math.max(3, Math.min(40, Math.round(affordable))));
    ObjectNode train =
        defaults
            .putObject("train")
            .put("batch_size", batch)
            .put("epochs", epochs)
            .put(
                "validation_batch_size",
                Math.max(
                    1,
                    Math.min(
                        VALIDATED_USERS,
                        MOST_HIDDEN_OF_BATCH / Math.max(1, histories.summary.mostHidden()))));
    if (negatives == 0) {
      // Over a large table, the average would be another copy of it.
      train.put(
          "average_weights",
          Math.round(1e4 - 1e4 / Math.max(4, Math.min(1000, steps * epochs / 10))) / 1e4);
    }
    // A large table gets few epochs, and its best weights would be another copy, in each checkpoint
    // too.
    if (job.validationUsers() > 0 && items < LARGE_CATALOGUE) {
      // A job that names its epochs runs them all, and keeps the best.
      train
          .putObject("early_stopping")
          .put("monitor", "val_" + RankMetric.read(job.metrics(), items).get(0).name())
          .put("patience", given.at("/train/epochs").isValueNode() ? Integer.MAX_VALUE : 10);
    }
    ArrayNode schedule = defaults.putArray("schedule");
    schedule.addObject().put("type", "warmup").put("length", Math.min(100, steps));
    schedule.addObject().put("type", "cosine").put("floor", 0.2);
    return defaults;
  }
}
