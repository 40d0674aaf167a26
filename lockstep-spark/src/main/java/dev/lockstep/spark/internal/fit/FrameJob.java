package dev.lockstep.spark.internal.fit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.training.FittedJob;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.model.internal.encoders.HuggingFaceFolder;
import dev.lockstep.model.internal.encoders.ResNetFile;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.spark.internal.UserFactories;
import dev.lockstep.spark.internal.saved.HadoopPath;
import dev.lockstep.spark.internal.saved.ModelFolder;
import dev.lockstep.spark.internal.saved.RunFiles;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.types.StructType;

/** A request's job, with DataFrames in the place of its tables. */
final class FrameJob {
  private static final String FRAME = "DataFrame";

  /** What the ranks find the first weights under, among the driver's inputs. */
  private static final String FIRST_WEIGHTS = "init.safetensors";

  final JobText text;
  private final Function<String, HadoopPath> places;

  FrameJob(Request request, StructType schema, Configuration hadoop, Consumer<Notice> notes) {
    String file = request.jobFile();
    HadoopPath origin = file == null ? null : HadoopPath.at(file, hadoop);
    places = origin == null ? place -> HadoopPath.at(place, hadoop) : origin::sibling;
    text =
        origin != null
            ? new JobText(origin.toString(), origin.jobText())
            : new JobText("the job", Objects.requireNonNullElse(request.job(), "{}"));
    for (String setting : request.settings()) {
      text.set(setting, "the setting " + Spelling.quote(setting));
    }
    for (Map.Entry<String, Object> key : request.keys().entrySet()) {
      text.set(
          key.getKey() + "=" + Json.MAPPER.valueToTree(key.getValue()), "the estimator's params");
    }
    text.set("data.train=" + FRAME, "the estimator");
    ObjectNode data = text.tree().withObjectProperty("data");
    JsonNode validation = data.path("validation");
    if (request.validation() != null || request.indicator() != null) {
      data.put("validation", FRAME);
    } else if (validation.isValueNode()
        && !validation.isNull()
        && Double.isNaN(Cells.number(validation.asText()))) {
      notes.accept(
          Notice.warning(
              "the job's data.validation is not read under Spark. To validate on it, pass it to setValidationData."));
      data.remove("validation");
    }
    if (!data.hasNonNull("label")) {
      data.put("label", "label");
    }
    respell(data, name -> InputFrames.field(schema, name).name());
  }

  /** Gives the job's columns the names that the schema has for them. */
  private void respell(ObjectNode data, UnaryOperator<String> spelling) {
    UnaryOperator<JsonNode> name =
        node -> node.isTextual() ? TextNode.valueOf(spelling.apply(node.asText())) : node;
    for (String key : List.of("label", "group", "weight")) {
      if (data.get(key) instanceof ArrayNode names) {
        IntStream.range(0, names.size()).forEach(i -> names.set(i, name.apply(names.get(i))));
      } else if (data.has(key)) {
        data.set(key, name.apply(data.get(key)));
      }
    }
    if (data.get("split") instanceof ObjectNode split) {
      split.properties().forEach(column -> column.setValue(name.apply(column.getValue())));
    }
    for (JsonNode column : data.path("columns")) {
      if (column instanceof ObjectNode settings && settings.has("of")) {
        settings.set("of", name.apply(settings.get("of")));
      }
    }
    for (JsonNode node : List.of(data.path("columns"), text.tree().path("task"))) {
      if (node instanceof ObjectNode byColumn) {
        ObjectNode given = byColumn.deepCopy();
        byColumn.removeAll();
        given.forEachEntry((column, value) -> byColumn.set(spelling.apply(column), value));
      }
    }
  }

  /** By label, the tasks that the job names. */
  Map<String, Task> tasks() {
    return Job.tasks(text.root().get("task"), data().labels());
  }

  /** The section alone, which needs no file. */
  DataSection data() {
    return new DataSection(text.root().get("data"), false);
  }

  /** Copies the model's files among the driver's, and reads the job with those in their place. */
  Job read(DriverFiles files, UserFactories code) {
    Path inputs = files.part(DriverFiles.INPUTS);
    if (text.tree().path("model") instanceof ObjectNode model) {
      if (model.path("path").isTextual()) {
        places.apply(model.path("path").asText()).download(inputs.resolve(ModelFiles.SCRIPT));
        model.put("path", ModelFiles.SCRIPT);
      }
      ObjectNode section = model.path("init") instanceof ObjectNode options ? options : model;
      String key = model.path("init").isObject() ? "from" : "init";
      if (section.path(key).isTextual()) {
        HadoopPath init = places.apply(section.path(key).asText());
        section.put(key, copyOfInitial(init, files.part(DriverFiles.INITIAL)).toString());
      }
    }
    for (JsonNode column : text.tree().at("/data/columns")) {
      if (column instanceof ObjectNode settings && settings.path("encoder").isTextual()) {
        settings.put("encoder", localEncoder(settings.path("encoder").asText(), files));
      }
    }
    Job job = Job.read(text, inputs, code.architecture()::orElse, code.replacedKeys());
    Require.that(
        job.data().split().folds() == 0,
        "train.folds does not run under Spark. Use a CrossValidator, or load a model that lockstep train has cross-validated.");
    String strategy = job.training().cluster().strategy();
    Require.that(
        !ClusterSection.usesServers(strategy),
        "cluster.strategy is " + strategy + ", but there are no parameter servers under Spark");
    return job;
  }

  /** The job as JSON. Its first weights are now among the inputs, and fit its model exactly. */
  String forRanks(FittedJob fitted, DriverFiles files) {
    ObjectNode job = fitted.job().text();
    Optional<Path> weights = fitted.firstWeights();
    if (weights.isPresent()) {
      HadoopPath.of(weights.get()).download(files.part(DriverFiles.INPUTS).resolve(FIRST_WEIGHTS));
      job.withObjectProperty("model").put("init", FIRST_WEIGHTS);
    }
    return job.toString();
  }

  /** Only the driver reads it. The path is the same in each fit, since a checkpoint keeps it. */
  private String localEncoder(String given, DriverFiles files) {
    HadoopPath place = places.apply(given);
    if (place.local().isPresent()) {
      return place.local().get().toString();
    }
    Path copy =
        files
            .part(DriverFiles.ENCODERS)
            .resolve(UUID.nameUUIDFromBytes(place.toString().getBytes(UTF_8)).toString())
            // A ResNet's variant may show only in the name of its folder.
            .resolve(place.name().equals(HuggingFaceFolder.WEIGHTS) ? place.parent().name() : "")
            .resolve(place.name());
    if (!Files.exists(copy)) {
      Disk.createFolder(copy.resolveSibling(""));
      place.download(copy);
      ResNetFile.configBeside(copy)
          .ifPresent(
              config -> {
                HadoopPath original = place.parent().child(String.valueOf(config.getFileName()));
                if (original.exists()) {
                  original.download(config);
                }
              });
    }
    return files.part(DriverFiles.INPUTS).relativize(copy).toString();
  }

  /** Weights in a run folder or a checkpoint are copied with what describes them. */
  private static Path copyOfInitial(HadoopPath init, Path into) {
    Disk.createFolder(into);
    boolean described =
        init.name().equals(ModelFiles.WEIGHTS)
            && (CheckpointFolder.isName(init.parent().name())
                || new ModelFolder(init.parent()).description().exists());
    HadoopPath whole = described ? init.parent() : init;
    if (whole.isFile() || !whole.exists() || CheckpointFolder.isName(whole.name())) {
      whole.download(into.resolve(whole.name()));
      return into.resolve(whole.name());
    }
    // Only its weights are used, so any script that it has needs no trust.
    Disk.writing(into, () -> RunFiles.read(whole, true).writeTo(into));
    return into;
  }

  /** The job's {@code checkpoint.dir}. */
  Optional<HadoopPath> checkpointDir() {
    return Optional.ofNullable(text.tree().at("/checkpoint/dir").textValue()).map(places);
  }
}
