package dev.lockstep.jobs.internal.settings;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.model.internal.networks.Architectures;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.nio.file.Path;
import java.util.Optional;

/** The defaults that a run began with, where the job that resumes it would by itself get others. */
public final class ResumedDefaults {
  private ResumedDefaults() {}

  /** Gives a job those of the newest of the checkpoints in a folder, if there are any. */
  public static Job applyTo(Job job, Path checkpoints) {
    Optional<JsonNode> state = CheckpointFolder.newestState(checkpoints);
    if (state.isEmpty()) {
      return job;
    }
    ObjectNode defaults = Json.object();
    boolean perceptron =
        CheckpointedJob.ofNewest(checkpoints)
            .map(CheckpointedJob::encoders)
            .map(
                saved ->
                    saved.defaults().at("/model/type").asText().equals(Architectures.PERCEPTRON))
            .orElse(true);
    if (perceptron && !job.gives("/model")) {
      defaults.putObject("model").put("type", Architectures.PERCEPTRON);
    }
    // Naming more epochs must not end the hold-out and the early stopping that naming none brought.
    if (state.get().hasNonNull("early_stopping") && job.gives("/train/epochs")) {
      defaults.putObject("train").putObject("early_stopping");
      JsonNode fraction = state.get().path("facts").path("data.validation");
      if (fraction.asDouble() > 0) {
        defaults.putObject("data").put("validation", fraction.asDouble());
      }
    }
    return job.with(defaults);
  }
}
