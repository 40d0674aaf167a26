package dev.lockstep.jobs.internal.survey;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.split.SplitSection;
import dev.lockstep.jobs.internal.split.SplitSurvey;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Cleaning;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.ColumnType;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.columns.Task;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A job's {@code data}, checked. It touches no file, so the rows may come from anywhere. */
public final class DataSection {
  private static final double USUAL_HOLD_OUT = 0.1;

  public final Setting setting;
  public final ReadOptions options;
  private final Cleaning cleaning;
  private final boolean separate;
  private final SplitSection split;
  private final List<String> labels;
  private final @Nullable String positive;
  private final @Nullable String group;
  private final @Nullable String weight;
  private final Map<String, ColumnSpec> columns = new LinkedHashMap<>();

  /** The only features, where an earlier model has settled them; else empty. */
  private final List<String> kept;

  /** By label, the tasks that the job gives. */
  private final Map<String, Task> tasks;

  public DataSection(Setting data, boolean holdsOutByDefault) {
    this(data, holdsOutByDefault, 0);
  }

  /** {@code folds} is 0 unless the job cross-validates. */
  public DataSection(Setting data, boolean holdsOutByDefault, int folds) {
    this(data, holdsOutByDefault ? USUAL_HOLD_OUT : 0, folds, Map.of(), List.of(), false);
  }

  private DataSection(
      Setting data,
      double usualHoldOut,
      int folds,
      Map<String, Task> tasks,
      List<String> kept,
      boolean partialLabels) {
    this.kept = kept;
    this.tasks = tasks;
    setting = data;
    data.get("train").text();
    options = ReadOptions.read(data).withPartialLabels(partialLabels);
    cleaning = new Cleaning(data);
    labels = Cleaning.labels(data);
    positive = ofOneLabel(data, "positive");
    group = group(data);
    weight = weight(data);
    Setting validated = data.get("validation");
    separate = validated.isPresent() && Double.isNaN(Cells.number(validated.text()));
    split = readSplit(usualHoldOut, folds);
    for (String name : data.get("columns").keys()) {
      columns.put(name, ColumnSpec.read(data.get("columns").get(name)));
    }
    List.copyOf(columns.keySet()).forEach(this::settleTarget);
  }

  /** What a sequence is of is a category, whatever its values look like. */
  private void settleTarget(String column) {
    String target = spec(column).target();
    if (target == null) {
      return;
    }
    ColumnType kind = spec(target).kind();
    if (labels.contains(target) || target.equals(weight)) {
      throw targetError(
          column,
          "is the " + (target.equals(weight) ? "weight" : "label") + ". It must be an input.");
    } else if (kind != ColumnType.AUTO && kind != ColumnType.CATEGORY) {
      throw targetError(column, "has the type " + Setting.spell(kind) + ". It must be a category.");
    }
    columns.put(target, spec(target).as(ColumnType.CATEGORY));
  }

  private BadInputException targetError(String column, String problem) {
    Setting of = setting.get("columns").get(column).get("of");
    return of.error("names " + Spelling.quote(of.text()) + ", which " + problem);
  }

  private SplitSection readSplit(double usualHoldOut, int folds) {
    Setting validated = setting.get("validation");
    Setting how = setting.get("split");
    double usual = folds > 0 ? 0 : how.isPresent() ? USUAL_HOLD_OUT : usualHoldOut;
    Supplier<Double> share = () -> Require.belowOne("a fraction", validated.number(usual));
    double fraction = separate ? 0 : validated.checked(share);
    SplitSection read = SplitSection.read(how, labels, fraction, folds);
    if (folds > 0 && (separate || fraction > 0)) {
      throw validated.error(
          "does not go with train.folds, which validates on each fold in turn. Remove one of them; lockstep evaluate scores the model on another table.");
    } else if (how.isPresent() && !read.divides()) {
      throw how.error(
          "says how a fraction of the training rows is held out, but data.validation is "
              + (separate ? "a table of its own" : "0")
              + ". Remove one of them.");
    }
    return read;
  }

  /** This section, for a job that gives these labels' tasks. */
  public DataSection withTasks(Map<String, Task> given) {
    return new DataSection(
        setting, split.fraction(), split.folds(), Map.copyOf(given), kept, hasPartialLabels());
  }

  /** This section, for a model that takes or does not take rows with only some of the labels. */
  public DataSection withPartialLabels(boolean taken) {
    return new DataSection(setting, split.fraction(), split.folds(), tasks, kept, taken);
  }

  /** Whether a row that has only some of the labels is kept. */
  public boolean hasPartialLabels() {
    return options.partialLabels();
  }

  public static @Nullable String group(Setting data) {
    return ofOneLabel(data, "group");
  }

  /** The column of row weights, if a {@code data} section names one. */
  public static @Nullable String weight(Setting data) {
    Setting setting = data.get("weight");
    if (!setting.isPresent()) {
      return null;
    } else if (Cleaning.labels(data).contains(setting.text())) {
      throw setting.error("cannot be the label");
    } else if (setting.text().equals(group(data))) {
      throw setting.error("cannot be the column of data.group");
    }
    return setting.text();
  }

  /**
   * This section for a survey of just the columns of {@code model.init}, read as that reads them.
   */
  public DataSection keeping(Features earlier) {
    DataSection copy =
        new DataSection(
            setting, split.fraction(), split.folds(), tasks, earlier.names(), hasPartialLabels());
    String advice =
        ". A model goes on with its own columns: change the job, or train without model.init.";
    for (Column column : earlier.columns()) {
      if (labels.contains(column.name())) {
        throw setting.get("label").error("is an input of the model in model.init" + advice);
      }
      if (column.name().equals(weight)) {
        throw setting.get("weight").error("is an input of the model in model.init" + advice);
      }
      Optional<ColumnSpec> same = spec(column.name()).keeping(column);
      String problem = "differs from model.init, where it is " + column.summary() + advice;
      copy.columns.put(column.name(), same.orElseThrow(() -> columnError(column.name(), problem)));
    }
    for (String name : columns.keySet()) {
      ColumnType kind = spec(name).kind();
      if (!copy.kept.contains(name) && kind != ColumnType.AUTO && kind != ColumnType.IGNORE) {
        throw columnError(name, "is no input of the model in model.init" + advice);
      }
    }
    return copy;
  }

  private BadInputException columnError(String name, String problem) {
    return setting.get("columns").get(name).error(problem);
  }

  /** A warning for each of a table's columns that {@link #keeping} has left out. */
  public Map<String, String> unkept(List<String> names) {
    Map<String, String> warnings = new LinkedHashMap<>();
    for (String name : names) {
      boolean used = name.equals(group) || split.column().equals(Optional.of(name));
      if (!kept.isEmpty() && !kept.contains(name) && isInput(name) && !used) {
        warnings.put(name, "is no input of the model in model.init, and is left out");
      }
    }
    return warnings;
  }

  /** All that decides what a survey of the same rows finds. */
  public String fingerprint() {
    return kept.stream().map(name -> name + spec(name)).toList().toString();
  }

  public Target target(Encoders encoders) {
    return new Target(encoders.labels(), group, weight, hasPartialLabels());
  }

  public List<String> labels() {
    return labels;
  }

  public Optional<String> weight() {
    return Optional.ofNullable(weight);
  }

  /** The columns whose cells follow the features' in a row. */
  public List<String> targetNames() {
    return Stream.concat(labels.stream(), Stream.of(weight, group).filter(Objects::nonNull))
        .toList();
  }

  /** The labels, any weight, the columns that have settings, and the split's. */
  public List<String> mentioned() {
    return Stream.of(
            labels.stream(), weight().stream(), columns.keySet().stream(), split.column().stream())
        .flatMap(names -> names)
        .distinct()
        .toList();
  }

  public Cleaning cleaning() {
    return cleaning;
  }

  /** The share of the training rows that validates instead; 0 for none. */
  public double heldOut() {
    return split.fraction();
  }

  public SplitSection split() {
    return split;
  }

  /** What to count before the rows are divided. Empty if a random split serves. */
  public Optional<SplitSurvey> splitSurvey(long seed, FittingRules rules) {
    Dates.Order order = split.column().map(this::spec).orElse(ColumnSpec.INFERRED).order();
    return split.survey(labels, tasks, order, seed, rules);
  }

  /** All besides its {@link #setting} that decides how the rows are divided. */
  public String splitFingerprint() {
    return split + new TreeMap<>(tasks).toString() + (hasPartialLabels() ? " partial" : "");
  }

  /** Whether the validation rows are other than a share of the training rows. */
  public boolean hasSeparateValidation() {
    return separate;
  }

  public boolean isValidated() {
    return separate || split.divides();
  }

  /** Fits the labels; {@code outputs} is how many the model has, if its own settings say. */
  public Target target(Profile profile, Map<String, Task> tasks, OptionalInt outputs) {
    Setting blamed = setting.get(positive == null ? "label" : "positive");
    OptionalInt fixed = labels.size() == 1 ? outputs : OptionalInt.empty();
    List<Label> fitted = new ArrayList<>();
    for (LabelProfile label : profile.labels()) {
      fitted.add(blamed.checked(() -> label.fit(tasks.get(label.name()), fixed, positive)));
    }
    if (group != null && fitted.get(0).task() != Task.BINARY) {
      throw setting.get("group").error("is for group_auc, which needs a binary task");
    }
    return new Target(fitted, group, weight, hasPartialLabels());
  }

  /** The class that the job calls positive, if it names one. */
  public Optional<String> positive() {
    return Optional.ofNullable(positive);
  }

  /** Of a table's columns, those to learn from. */
  public List<String> featuresAmong(List<String> names) {
    for (String label : labels) {
      if (spec(label).kind() != ColumnType.AUTO) {
        throw columnError(label, "is the label; set task instead");
      }
    }
    if (weight != null
        && spec(weight).kind() != ColumnType.AUTO
        && spec(weight).kind() != ColumnType.IGNORE) {
      throw columnError(weight, "is the column of data.weight, which is never an input");
    }
    List<String> features = kept.isEmpty() ? names.stream().filter(this::isInput).toList() : kept;
    for (String name : features) {
      String target = spec(name).target();
      if (target != null && !features.contains(target)) {
        throw targetError(name, "is not among the inputs. Add it to them.");
      }
    }
    return features;
  }

  private boolean isInput(String name) {
    return !labels.contains(name) && !name.equals(weight) && spec(name).kind() != ColumnType.IGNORE;
  }

  public ColumnSpec spec(String column) {
    return columns.getOrDefault(column, ColumnSpec.INFERRED);
  }

  private static @Nullable String ofOneLabel(Setting data, String key) {
    if (data.get(key).isPresent() && Cleaning.labels(data).size() > 1) {
      throw data.get(key).error("is for a job with one label");
    }
    return data.get(key).isPresent() ? data.get(key).text() : null;
  }
}
