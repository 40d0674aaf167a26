package dev.lockstep.jobs.internal.settings;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** A resolved job as flat names and values, to compare with another rank's or a checkpoint's. */
public final class FlatSettings {
  /**
   * Paths, which may differ where the files do not, how a topic is read, and what each rank may
   * choose for itself.
   */
  private static final Pattern FREE =
      Pattern.compile(
          "data\\.(train|kafka\\..*)|model\\.(init(\\.from)?|path)|cluster\\.(replicas|threads|device|gpus_per_proc)|checkpoint\\..*");

  /**
   * The keys that say what the model and the data are. The rest may change when a run is resumed.
   */
  private static final Pattern LASTING =
      Pattern.compile("(data|model|task|loss|optimizer\\.type|train\\.folds)\\b.*");

  /** The keys that only say how a run is watched, or where its state lies. */
  private static final Pattern INCIDENTAL =
      Pattern.compile(
          "train\\.(trace|tensorboard|log_every)|cluster\\.(step_timeout|shard_optimizer)");

  private FlatSettings() {}

  public static Map<String, String> ofRank(JsonNode job) {
    Map<String, String> settings = new LinkedHashMap<>();
    flatten(job, "", settings);
    settings.keySet().removeIf(FREE.asMatchPredicate());
    if (!job.path("data").path("validation").isNumber()) {
      settings.remove("data.validation");
    }
    return settings;
  }

  /** All that the trained model depends on, the layout aside. */
  static Map<String, String> ofResult(JsonNode job) {
    Map<String, String> settings = ofRank(job);
    settings.keySet().removeIf(INCIDENTAL.asMatchPredicate());
    return settings;
  }

  public static Map<String, String> ofCheckpoint(JsonNode job) {
    Map<String, String> settings = ofRank(job);
    settings.keySet().removeIf(LASTING.asMatchPredicate().negate());
    // A checkpoint replaces the first weights, however they were chosen.
    settings.keySet().removeIf(key -> key.startsWith("model.init."));
    return settings;
  }

  private static void flatten(JsonNode node, String path, Map<String, String> into) {
    if (node.isObject()) {
      String prefix = path.isEmpty() ? "" : path + ".";
      node.forEachEntry((key, value) -> flatten(value, prefix + key, into));
    } else if (node.isArray() && node.valueStream().anyMatch(JsonNode::isContainerNode)) {
      IntStream.range(0, node.size())
          .forEach(index -> flatten(node.get(index), path + "." + index, into));
    } else {
      into.put(path, node.isValueNode() ? node.asText() : node.toString());
    }
  }
}
