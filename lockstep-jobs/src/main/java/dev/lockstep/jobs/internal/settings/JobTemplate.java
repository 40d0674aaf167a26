package dev.lockstep.jobs.internal.settings;

import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.PathMapping;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.table.DataFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** A job without its {@code tune} section, from which each trial's job is made. */
public final class JobTemplate {
  /** Where errors say that a changed value came from. */
  static final String PLACE = "tune.space";

  private final JobText text;
  private final Path folder;
  private final Job job;

  /** Paths are relative to {@code folder}. */
  public JobTemplate(JobText given, Path folder) {
    this.folder = folder;
    text = given.copy();
    text.tree().remove(TuneSection.KEY);
    // Only the long form of a section has its defaults among the resolved keys.
    for (String section : List.of("model", "optimizer")) {
      JsonNode type = text.tree().path(section);
      if (type.isTextual()) {
        text.tree().putObject(section).set("type", type);
      }
    }
    job = Job.read(text.copy(), folder);
    Require.that(
        job.topic().isEmpty(),
        "tune does not go with a topic, since its trials need the same rows. Tune on a file of its records.");
  }

  /** The job as it stands. */
  public Job job() {
    return job;
  }

  /** {@code values} are YAML, by their dotted keys. */
  public Job with(Map<String, String> values) {
    return Job.read(text(values), folder);
  }

  /** The file of that job, which names its files so that it runs from any folder. */
  public String yaml(Map<String, String> values) {
    JobText changed = text(values);
    List<String> paths =
        new ArrayList<>(List.of("data.train", "model.path", "model.init", "model.init.from"));
    if (job.data().hasSeparateValidation()) {
      paths.add("data.validation");
    }
    for (String key : paths) {
      JsonNode path = changed.tree().at(pointer(key));
      if (path.isTextual()) {

        changed.set(key + "=" + JobYaml.value(Json.object().textNode(whole(path))));
      }
    }
    for (JsonNode column : changed.tree().at("/data/columns")) {
      if (column instanceof ObjectNode settings && settings.path("encoder").isTextual()) {
        settings.put("encoder", whole(settings.path("encoder")));
      }
    }
    // That folder holds the checkpoints of the search.
    if (changed.tree().path("checkpoint") instanceof ObjectNode checkpoint) {
      checkpoint.remove("dir");
    }
    return JobYaml.file(changed.tree());
  }

  /** What a job has, or takes by default, at a dotted key. */
  public static JsonNode valueOf(Job job, String key) {
    return job.resolved().at(pointer(key));
  }

  private JobText text(Map<String, String> values) {
    SortedMap<String, String> all = new TreeMap<>(values);
    // With no type, a model's other keys would choose one.
    if (!all.containsKey("model")
        && all.keySet().stream().anyMatch(key -> key.startsWith("model."))) {
      all.putIfAbsent("model.type", JobYaml.value(valueOf(job, "model.type")));
    }
    // A job that names its epochs holds no rows out unless it is told to.
    if (all.containsKey("train.epochs") && job.data().heldOut() > 0) {
      all.put("data.validation", JobYaml.value(valueOf(job, "data.validation")));
    }
    JobText changed = text.copy();
    // In this order a section comes before its keys.
    all.forEach((key, value) -> changed.set(key + "=" + value, PLACE));
    return changed;
  }

  private static JsonPointer pointer(String key) {
    return JsonPointer.compile("/" + key.replace('.', '/'));
  }

  private String whole(JsonNode path) {
    return PathMapping.onLauncher(DataFiles.resolve(folder, path.asText())).toString();
  }
}
