package dev.lockstep.jobs.internal.settings;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads a job's {@code tune.space}, and tries each of its keys on the job. */
final class SpaceReader {
  /** What decides the rows, the files, the scores or the layout, which all trials share. */
  private static final Pattern SHARED =
      Pattern.compile(
          "(data|task|metrics|tune|cluster|checkpoint|model\\.(init|path)|train\\.(seed|folds|validation_steps))(\\..*)?|train");

  private static final String EXAMPLE = "optimizer.lr: {low: 0.0001, high: 0.01, log: true}";

  private final Setting space;
  private final JsonNode tree;
  private final JobTemplate template;

  /** A key may be that of just one model or optimizer among those that the search chooses from. */
  private final List<Map.Entry<String, String>> types = new ArrayList<>();

  private SpaceReader(Setting space, JsonNode tree, JobTemplate template) {
    this.space = space;
    this.tree = tree;
    this.template = template;
    for (String key : space.keys()) {
      if (key.matches("(model|optimizer|loss|schedule)(\\.type)?")) {
        choices(key).forEach(type -> types.add(Map.entry(key, type)));
      }
    }
  }

  /** {@code tree} is the content of {@code space}. */
  static SearchSpace read(Setting space, JsonNode tree, JobTemplate template) {
    if (space.keys().isEmpty()) {
      throw space.error("is empty. Leave it out for the default, or add a key such as " + EXAMPLE);
    }
    SpaceReader reader = new SpaceReader(space, tree, template);
    Map<String, Dimension> dimensions = new LinkedHashMap<>();
    space.keys().forEach(key -> dimensions.put(key, reader.dimension(key)));
    Map<String, List<Map.Entry<String, String>>> lacking = new HashMap<>();
    dimensions.forEach((key, dimension) -> lacking.put(key, reader.typesLacking(key, dimension)));
    return new SearchSpace(dimensions, lacking);
  }

  /** The optimizer's keys, and the architecture's. */
  static SearchSpace usual(JobTemplate template) {
    Job job = template.job();
    String optimizer = JobTemplate.valueOf(job, "optimizer.type").asText();
    boolean slow = optimizer.equals("sgd") || optimizer.equals("adagrad");
    ObjectNode tree = Json.object();
    tree.set(
        "optimizer.lr",
        slow
            ? logRange(1e-3, 0.5)
            : job.pretrained().tunesAny() ? logRange(1e-5, 3e-4) : logRange(2e-4, 2e-2));
    // AdamW's decay is a share of the rate, where the others' is added to the gradient.
    tree.set(
        "optimizer.weight_decay",
        optimizer.equals("adamw") ? logRange(1e-3, 2) : logRange(1e-6, 1e-2));
    tree.setAll(job.architecture().searchSpace());
    // Earlier weights fix the shapes, and frozen ones their names.
    if (job.hasFirstWeights() || job.frozen().isPresent()) {
      tree.properties().removeIf(each -> each.getKey().startsWith("model."));
    }
    return read(Setting.root(tree, path -> "the default search space"), tree, template);
  }

  private static ObjectNode logRange(double low, double high) {
    return Json.object().put("low", low).put("high", high).put("log", true);
  }

  private Dimension dimension(String key) {
    Setting setting = space.get(key);
    if (SHARED.matcher(key).matches()) {
      throw setting.error(
          "cannot be searched: all trials share their data, hold-out, metrics and layout");
    } else if (setting.isMap()) {
      return interval(key, setting);
    }
    List<String> values = choices(key);
    if (values.isEmpty()) {
      throw setting.error("is empty: give a list of choices, or a range with low and high");
    }
    // A bad value among good ones fails only its own trials.
    firstThatFits(key, values);
    return new Dimension.Choices(values);
  }

  private List<String> choices(String key) {
    JsonNode given = tree.path(key);
    Stream<JsonNode> values =
        given.isArray() ? given.valueStream() : Stream.of(given).filter(each -> !each.isNull());
    return values.map(JobYaml::value).distinct().toList();
  }

  private Dimension interval(String key, Setting range) {
    if (!range.has("low") && !range.has("high")) {
      throw range.error(
          "must be a list of choices, or a range with low and high, under a dotted key: "
              + EXAMPLE);
    }
    double low = range.get("low").number();
    double high = range.get("high").number();
    boolean log = range.get("log").flag(false);
    Setting step = range.get("step");
    if (low >= high) {
      throw range.error("is an empty range: low must be below high");
    } else if (log && low <= 0) {
      throw range.get("low").error("must be above 0 in a log range");
    } else if (step.isPresent() && (step.number() <= 0 || step.number() > high - low)) {
      throw step.error("must be above 0, and at most the distance from low to high");
    }
    firstThatFits(key, List.of(Dimension.Interval.numeral(high)));
    Job lowest = firstThatFits(key, List.of(Dimension.Interval.numeral(low)));
    boolean whole = JobTemplate.valueOf(lowest, key).isIntegralNumber();
    return new Dimension.Interval(low, high, log, whole ? step.count(1, 1) : step.number(0));
  }

  /** The job with the first of the values that it takes, as it stands or with another type. */
  private Job firstThatFits(String key, List<String> values) {
    List<String> refusals = new ArrayList<>();
    Stream<Map<String, String>> others = types.stream().map(Map::ofEntries);
    return Stream.concat(Stream.of(Map.<String, String>of()), others)
        .flatMap(type -> fitting(type, key, values, refusals))
        .findFirst()
        .orElseThrow(() -> space.get(key).error("does not fit the job: " + refusals.get(0)));
  }

  private List<Map.Entry<String, String>> typesLacking(String key, Dimension dimension) {
    List<String> values =
        dimension instanceof Dimension.Choices choices
            ? choices.values()
            : List.of(dimension.valueAt(0));
    return types.stream()
        .filter(type -> !type.getKey().equals(key))
        .filter(type -> key.startsWith(type.getKey().replace(".type", "") + "."))
        .filter(
            type ->
                fitting(Map.ofEntries(type), key, values, new ArrayList<>()).findAny().isEmpty())
        .toList();
  }

  /** The jobs of that type with each of the values. {@code refusals} gets why any is left out. */
  private Stream<Job> fitting(
      Map<String, String> type, String key, List<String> values, List<String> refusals) {
    return values.stream()
        .mapMulti(
            (value, jobs) -> {
              Map<String, String> changes = new HashMap<>(type);
              changes.put(key, value);
              try {
                jobs.accept(template.with(changes));
              } catch (BadInputException e) {
                refusals.add(String.valueOf(e.getMessage()).replace(JobTemplate.PLACE + ": ", ""));
              }
            });
  }
}
