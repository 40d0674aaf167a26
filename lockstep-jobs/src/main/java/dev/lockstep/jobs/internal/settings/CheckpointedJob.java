package dev.lockstep.jobs.internal.settings;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.SettingsDiff;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.train.Checkpoints;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The {@code job.json} of a checkpoint: what its run was asked to do, and what that fitted.
 *
 * @param job resolved, defaults included
 * @param data the checksums of the tables, by what errors call them
 * @param start the checksums of the files that the model started from
 * @param encoders null for a run that fits none
 * @param defaults of such a run, those that followed from its data
 */
public record CheckpointedJob(
    JsonNode job,
    Map<String, String> data,
    Map<String, String> start,
    @Nullable Encoders encoders,
    ObjectNode defaults) {
  private static final String NAME = "job.json";

  public CheckpointedJob(
      JsonNode job,
      Map<String, String> data,
      Map<String, String> start,
      @Nullable Encoders encoders) {
    this(job, data, start, encoders, Json.object());
  }

  /** What the checkpoints in a folder hold. Empty if there are none, or only those of format 1. */
  public static Optional<CheckpointedJob> ofNewest(Path checkpoints) {
    List<Path> all = new ArrayList<>(CheckpointFolder.checkpointsUnder(checkpoints));
    Collections.reverse(all);
    return all.stream().map(CheckpointedJob::in).flatMap(Optional::stream).findFirst();
  }

  public static Optional<CheckpointedJob> in(Path checkpoint) {
    return StoredCheckpoint.attachment(checkpoint, NAME)
        .map(content -> parse(new String(content, UTF_8), checkpoint.resolve(NAME).toString()));
  }

  /** {@code origin} is what errors call the text. */
  public static CheckpointedJob parse(String text, String origin) {
    JsonNode json = Json.parse(text);
    Setting root = Setting.root(json, path -> origin + " is damaged");
    Encoders encoders = json.has("columns") ? Encoders.fromJson(root) : null;
    return new CheckpointedJob(
        json.path("job"),
        texts(json.path("data")),
        texts(json.path("start")),
        encoders,
        encoders == null ? root.get("defaults").tree() : Json.object());
  }

  public CheckpointedJob with(Encoders fitted) {
    return new CheckpointedJob(job, data, start, fitted);
  }

  public CheckpointedJob withDefaults(ObjectNode settled) {
    return new CheckpointedJob(job, data, start, encoders, settled);
  }

  public Checkpoints attachTo(Checkpoints checkpoints) {
    return checkpoints.attach(NAME, bytes());
  }

  /** For a checkpoint that no trainer writes. */
  public Map<String, byte[]> asFiles() {
    return Map.of(NAME, bytes());
  }

  private byte[] bytes() {
    return toJson().toString().getBytes(UTF_8);
  }

  /** Why this job cannot go on from the checkpoints of {@code saved}, if it cannot. */
  public Optional<String> conflictWith(CheckpointedJob saved) {
    return difference(saved, each -> List.of(FlatSettings.ofCheckpoint(each.job), each.data));
  }

  /** How this job could end in another model than {@code saved} would, if it could. */
  public Optional<String> differenceFrom(CheckpointedJob saved) {
    return difference(
        saved, each -> List.of(FlatSettings.ofResult(each.job), each.data, each.start));
  }

  /** Whether these are the settings of that job, whatever its files hold. */
  public boolean isOf(Job other) {
    return FlatSettings.ofResult(job).equals(FlatSettings.ofResult(other.resolved()));
  }

  /** Its part of a {@code model.json}. */
  public ObjectNode asDescription() {
    ObjectNode model = job.path("model").deepCopy();
    if (encoders != null) {
      JobText.fillIn(model, encoders.defaults().path("model"));
    }
    return toJson().set("architecture", model);
  }

  public ObjectNode toJson() {
    ObjectNode json = Json.object().set("job", job);
    json.set("data", Json.MAPPER.valueToTree(data));
    json.set("start", Json.MAPPER.valueToTree(start));
    if (!defaults.isEmpty()) {
      json.set("defaults", defaults);
    }
    return encoders == null ? json : json.setAll(encoders.toJson());
  }

  private Optional<String> difference(
      CheckpointedJob saved, Function<CheckpointedJob, List<Map<String, String>>> settings) {
    Map<String, String> own = new LinkedHashMap<>();
    Map<String, String> theirs = new LinkedHashMap<>();
    settings.apply(this).forEach(own::putAll);
    settings.apply(saved).forEach(theirs::putAll);
    return SettingsDiff.difference(own, "now", theirs, "in the checkpoint");
  }

  private static Map<String, String> texts(JsonNode object) {
    Map<String, String> texts = new LinkedHashMap<>();
    object.properties().forEach(each -> texts.put(each.getKey(), each.getValue().asText()));
    return texts;
  }
}
