package dev.lockstep.jobs.internal.settings;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.NamePattern;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.scoring.Scoring;
import dev.lockstep.jobs.internal.scoring.Thresholds;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.table.DataFiles;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.model.internal.networks.Architecture;
import dev.lockstep.model.internal.networks.Architectures;
import dev.lockstep.model.internal.networks.FoldAverage;
import dev.lockstep.model.internal.networks.ScriptedArchitecture;
import dev.lockstep.model.internal.networks.Workload;
import dev.lockstep.model.internal.recommend.RecommenderSpec;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A job file, with every key checked and no data read yet.
 *
 * @param tasks by label, for those whose task is not to be inferred
 * @param init the model to start from
 * @param files all that its model reads
 * @param resolved the job as it was understood, defaults included
 * @param source what it was read from
 */
public record Job(
    DataSection data,
    Map<String, Task> tasks,
    Architecture architecture,
    JsonNode architectureJson,
    Setting frozen,
    Scoring scoring,
    Thresholds thresholds,
    TrainingSections training,
    @Nullable InitialModel init,
    List<Path> files,
    JsonNode resolved,
    Source source) {
  /**
   * @param text with no defaults
   * @param replaced the sections that a program's own code stands in for
   * @param defaults those that a table or a checkpoint has settled
   */
  record Source(
      JobText text,
      Path folder,
      UnaryOperator<Architecture> choose,
      List<String> replaced,
      ObjectNode defaults) {}

  /** {@code overrides} are of the form {@code train.epochs=3}. */
  public static Job read(Path file, List<String> overrides) {
    return read(new JobText(file, overrides), folderOf(file));
  }

  public static Path folderOf(Path file) {
    return Objects.requireNonNullElse(file.getParent(), Path.of(""));
  }

  /** Paths are relative to {@code folder}. */
  public static Job read(JobText text, Path folder) {
    return read(text, folder, UnaryOperator.identity(), List.of());
  }

  /**
   * {@code choose} is given the job's own architecture, and may put another in its place. The
   * {@code replaced} sections are left out of the resolved job.
   */
  public static Job read(
      JobText text, Path folder, UnaryOperator<Architecture> choose, List<String> replaced) {
    if (RecommenderSpec.isIn(text.tree())) {
      throw text.root().get("task").error("is next_item, which only lockstep train runs");
    }
    NextItemJob.requireNoEvents(text);
    JobText own = text.copy();
    if (text.root().get(TuneSection.KEY).isPresent()) {
      TuneSection.read(text, new JobTemplate(text, folder));
    }
    own.tree().remove(TuneSection.KEY);
    labelPictures(own, folder);
    return read(new Source(own, folder, choose, replaced, Json.object()));
  }

  /** A folder of pictures needs no label to be named. */
  private static void labelPictures(JobText text, Path folder) {
    if (text.tree().path("data") instanceof ObjectNode data
        && !data.hasNonNull("label")
        && data.path("train").isTextual()
        && DataFiles.holdsPictures(DataFiles.resolve(folder, data.path("train").asText()))) {
      data.put("label", Table.CLASS);
    }
  }

  /** This job, with further defaults for the keys that are still open. */
  public Job with(ObjectNode defaults) {
    ObjectNode all = source.defaults().deepCopy();
    JobText.fillIn(all, defaults);
    return all.equals(source.defaults())
        ? this
        : read(new Source(source.text(), source.folder(), source.choose(), source.replaced(), all));
  }

  /** The job's text, with the shapes that {@code model.init} has lent it, and no other default. */
  public ObjectNode text() {
    return source.text().tree().deepCopy();
  }

  /** All that {@link #with} has been given. */
  public ObjectNode settledDefaults() {
    return source.defaults();
  }

  /** The defaults that follow from so many training rows, of these columns and labels. */
  public ObjectNode defaultsFor(long rows, Features features, List<Label> labels) {
    return topic().isPresent()
        ? TopicDefaults.over(defaultsFor(TopicDefaults.ROWS, features, labels, false))
        : defaultsFor(rows, features, labels, true);
  }

  private ObjectNode defaultsFor(
      long rows, Features features, List<Label> labels, boolean hasEpochs) {
    Setting train = source.text().root().get("train");
    Setting batch = train.get("batch_size");

    Workload work =
        new Workload(
            rows,
            features,
            Target.outputs(labels),
            batch.isPresent() ? OptionalInt.of(batch.count(1)) : OptionalInt.empty(),
            hasEpochs && !train.get("epochs").isPresent());
    ObjectNode defaults =
        architecture.runsEncoders()
            ? new EncoderDefaults(work, pretrained(), source.text().root())
                .over(architecture.defaults(work))
            : architecture.defaults(work);
    // A schedule's keys mean something only together.
    return gives("/schedule") ? defaults.without("schedule") : defaults;
  }

  /** Empty unless it trains on a Kafka topic. */
  public Optional<TopicSection> topic() {
    return TopicSection.read(data.setting, source.folder());
  }

  public PretrainedColumns pretrained() {
    return new PretrainedColumns(data, source.folder());
  }

  /** Whether any weight starts from a file. */
  public boolean hasFirstWeights() {
    return init != null || pretrained().isAny();
  }

  /** Whether the file has a value at a JSON pointer. */
  boolean gives(String pointer) {
    JsonNode value = source.text().tree().at(pointer);
    return value.isContainerNode()
        ? value.valueStream().anyMatch(each -> !each.isNull())
        : !value.isNull() && !value.isMissingNode();
  }

  private static Job read(Source source) {
    JobText text = source.text().copy();
    Path folder = source.folder();
    boolean streams = TopicSection.isNamedIn(text.tree());
    boolean automatic = !streams && !text.root().get("train").get("epochs").isPresent();
    if (streams) {
      TopicSection.requireOnePass(text.root());
      text.fillIn(TopicDefaults.checkpoints());
    }
    text.fillIn(source.defaults());
    Setting job = text.root();
    Setting model = job.get("model");
    List<Path> files = new ArrayList<>();
    Function<Setting, Path> file =
        path -> {
          Path found = path.checked(() -> existing(DataFiles.resolve(folder, path.text())));
          files.add(found);
          return found;
        };
    Setting start = model.option("init");
    InitialModel init = start.isPresent() ? new InitialModel(start, folder) : null;
    if (init != null) {
      files.addAll(init.files());
      // The source keeps them, so that they come before any later defaults.
      Stream.of(text, source.text())
          .forEach(each -> init.lendShapes(each.tree().withObjectProperty("model")));
      if (text.tree().path("model").hasNonNull("dropout")) {
        init.requireLikeDropout(model.option("dropout"));
      }
    }
    Architecture architecture = source.choose().apply(Architectures.read(model, file));
    JsonNode shapes = model.resolved();
    if (shapes instanceof ObjectNode section) {
      section.remove("init");
    }
    Setting frozen = model.option("freeze");
    frozen.texts();

    text.fillIn(architecture.defaults());
    int folds = folds(job.get("train").get("folds"), architecture);
    DataSection given = new DataSection(job.get("data"), automatic, folds);
    Optional<TopicSection> unused = TopicSection.read(given.setting, folder);
    Map<String, Task> tasks = tasks(job.get("task"), given.labels());
    DataSection data = given.withTasks(tasks).withPartialLabels(architecture.takesPartialLabels());
    Scoring scoring = new Scoring(job);
    Thresholds thresholds =
        Thresholds.read(job.get("threshold"), data.labels(), data.isValidated());
    TrainingSections training = TrainingSections.read(job, folder, data.isValidated(), automatic);
    job.rejectUnknownKeys();
    JsonNode resolved = ((ObjectNode) job.resolved()).remove(source.replaced());
    return new Job(
        data,
        tasks,
        architecture,
        shapes,
        frozen,
        scoring,
        thresholds,
        training,
        init,
        files,
        resolved,
        source);
  }

  /** 0 unless the job cross-validates. */
  private static int folds(Setting setting, Architecture architecture) {
    if (setting.isPresent() && architecture instanceof ScriptedArchitecture) {
      throw setting.error("does not go with a TorchScript model, whose model.pt holds one module");
    }
    return setting.isPresent() ? setting.atMost(FoldAverage.MOST_FOLDS).count(2) : 0;
  }

  /**
   * Freezes the parameters that {@code model.freeze} names, and the columns' encoders that say so.
   */
  public Module freeze(Module module) {
    pretrained().freeze(module);
    Map<String, Parameter> parameters = module.parameters();
    for (Setting each : frozen.list()) {
      NamePattern pattern = each.checked(() -> NamePattern.of(each.text()));
      List<String> names = parameters.keySet().stream().filter(pattern::matches).toList();
      if (names.isEmpty()) {
        throw each.error("names no parameter. " + Spelling.hint(each.text(), parameters.keySet()));
      }
      names.forEach(name -> requireNonNull(parameters.get(name)).frozen(true));
    }
    return module;
  }

  /** One task for all labels, or a map with one for each that needs it. */
  public static Map<String, Task> tasks(Setting setting, List<String> labels) {
    Map<String, Task> tasks = new HashMap<>();
    for (String label : labels) {
      (setting.isMap() ? setting.get(label) : setting)
          .ifPresent(task -> tasks.put(label, Task.read(task)));
    }
    return tasks;
  }

  private static Path existing(Path file) {
    Require.that(Files.isRegularFile(file), "there is no file " + file);
    return file;
  }
}
