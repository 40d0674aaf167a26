package dev.lockstep.spark.internal;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.ClusterSection;
import dev.lockstep.jobs.internal.Job;
import dev.lockstep.jobs.internal.JobText;
import dev.lockstep.jobs.internal.table.DataSection;
import dev.lockstep.model.internal.Architecture;
import dev.lockstep.model.internal.Cells;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;

/** A request's job, with DataFrames in the place of its tables. */
final class FrameJob {
  private static final String FRAME = "DataFrame";

  /** A job's keys that name files for the model, and the names that those have in the depot. */
  private static final Map<String, String> FILES =
      Map.of("init", "init.safetensors", "path", Architecture.SCRIPT);

  final JobText text;
  private final Function<String, Storage> places;

  FrameJob(Request request, Configuration hadoop, Consumer<String> notes) {
    String file = request.jobFile();
    Storage origin = file == null ? null : Storage.at(file, hadoop);
    places = origin == null ? place -> Storage.at(place, hadoop) : origin::sibling;
    text =
        origin != null
            ? new JobText(origin.toString(), origin.jobText())
            : new JobText("the job", Objects.requireNonNullElse(request.job(), "{}"));
    request
        .settings()
        .forEach(setting -> text.set(setting, "the setting " + Spelling.quote(setting)));
    request
        .keys()
        .forEach(
            (key, value) ->
                text.set(key + "=" + Json.MAPPER.valueToTree(value), "the estimator's params"));
    text.set("data.train=" + FRAME, "the estimator");
    ObjectNode data = text.tree().withObjectProperty("data");
    JsonNode validation = data.path("validation");
    if (request.validation() != null || request.indicator() != null) {
      data.put("validation", FRAME);
    } else if (validation.isValueNode()
        && !validation.isNull()
        && Double.isNaN(Cells.number(validation.asText()))) {
      notes.accept(
          "warning: the job's data.validation is not read under Spark. To validate on it, pass it to setValidationData.");
      data.remove("validation");
    }
    if (!data.hasNonNull("label")) {
      data.put("label", "label");
    }
  }

  /** The section alone, which needs no file. */
  DataSection data() {
    return new DataSection(text.root().get("data"), false);
  }

  /** Copies the model's files into {@code inputs}, and reads the job with those in their place. */
  Job read(Path inputs) {
    if (text.tree().path("model") instanceof ObjectNode model) {
      FILES.forEach(
          (key, name) -> {
            if (model.path(key).isTextual()) {
              places.apply(model.path(key).asText()).download(inputs.resolve(name));
              model.put(key, name);
            }
          });
    }
    Job job = Job.read(text, inputs);
    Require.that(
        !ClusterSection.usesServers(job.cluster().strategy()),
        "cluster.strategy is "
            + job.cluster().strategy()
            + ", but there are no parameter servers under Spark");
    return job;
  }

  /** The job's {@code checkpoint.dir}. */
  Optional<Storage> checkpointDir() {
    return Optional.of(text.tree().at("/checkpoint/dir"))
        .filter(JsonNode::isTextual)
        .map(JsonNode::asText)
        .map(places);
  }
}
