package dev.lockstep.jobs.internal.settings;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.model.internal.networks.Workload;

/** The defaults of a job that makes one pass over a topic of unknown length. */
final class TopicDefaults {
  /** The model is sized as for a table of so many rows, whatever the sample has. */
  static final long ROWS = 10_000_000;

  private static final double RATE_OF_ENSEMBLE = 0.003;

  /** It looks back 20 steps, so that it keeps up with a topic that is short, or that drifts. */
  private static final double AVERAGE = 0.95;

  private static final int WARMUP_STEPS = 100;

  private TopicDefaults() {}

  /** An epoch of a stream may last a second or a day, so checkpoints go by the clock. */
  static ObjectNode checkpoints() {
    ObjectNode job = Json.object();
    job.putObject("checkpoint").put("every", "1m").put("at_epoch_end", false);
    return job;
  }

  /** In place of {@code defaults} for a table of {@link #ROWS} rows and a given length of run. */
  static ObjectNode over(ObjectNode defaults) {
    ObjectNode job = defaults.deepCopy();
    if (job.path("model") instanceof ObjectNode model && model.has("dropout")) {
      // No row comes twice, so there is none to memorise.
      model.put("dropout", 0);
    }
    if (job.remove("schedule") != null) {
      // A decay needs an end. What is left is the start that encoders need.
      job.putObject("schedule").put("type", "warmup").put("length", WARMUP_STEPS);
    } else if (job.path("train") instanceof ObjectNode train && train.has("average_weights")) {
      train.put("batch_size", Workload.USUAL_BATCH).put("average_weights", AVERAGE);
      job.withObjectProperty("optimizer").put("lr", RATE_OF_ENSEMBLE);
    }
    return job;
  }
}
