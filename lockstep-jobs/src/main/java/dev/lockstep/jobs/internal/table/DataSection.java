package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.Cells;
import dev.lockstep.model.internal.Label;
import dev.lockstep.model.internal.Target;
import dev.lockstep.model.internal.Task;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A job's {@code data}. The files exist, and none has been opened. */
public final class DataSection {
  private static final double USUAL_HOLD_OUT = 0.1;

  final Source train;
  final @Nullable Source validation;

  /** The share of the training rows that validates instead; 0 for none. */
  final double heldOut;

  final String label;
  private final @Nullable String positive;
  private final @Nullable String group;
  private final Setting setting;
  private final Map<String, ColumnSpec> columns = new LinkedHashMap<>();

  /** Paths are relative to {@code folder}. */
  public DataSection(Setting data, Path folder, boolean holdsOutByDefault) {
    setting = data;
    train = source(data.get("train"), folder, data);
    label = data.get("label").text();
    positive = data.get("positive").isPresent() ? data.get("positive").text() : null;
    group = group(data);
    Setting validated = data.get("validation");
    if (validated.isPresent() && Double.isNaN(Cells.number(validated.text()))) {
      validation = source(validated, folder, data);
      heldOut = 0;
    } else {
      validation = null;
      heldOut =
          validated.checked(
              () ->
                  Require.belowOne(
                      "a fraction", validated.number(holdsOutByDefault ? USUAL_HOLD_OUT : 0)));
    }
    for (String name : data.get("columns").keys()) {
      columns.put(name, ColumnSpec.read(data.get("columns").get(name)));
    }
  }

  public static @Nullable String group(Setting data) {
    return data.get("group").isPresent() ? data.get("group").text() : null;
  }

  public long bytes() {
    return train.table().files().stream().mapToLong(file -> file.toFile().length()).sum();
  }

  public List<Path> files() {
    return Stream.concat(Stream.of(train), Stream.ofNullable(validation))
        .flatMap(source -> source.table().files().stream())
        .toList();
  }

  public boolean isValidated() {
    return validation != null || heldOut > 0;
  }

  /** Fits the label; {@code outputs} is how many the model has, if its own settings say. */
  public Target target(Profile profile, @Nullable Task task, OptionalInt outputs) {
    Label fitted =
        setting
            .get(positive == null ? "label" : "positive")
            .checked(() -> profile.labels().fit(task, outputs, positive));
    if (group != null && fitted.task() != Task.BINARY) {
      throw setting.get("group").error("is for group_auc, which needs a binary task");
    }
    return new Target(fitted, group);
  }

  ColumnSpec spec(String column) {
    return columns.getOrDefault(column, ColumnSpec.INFERRED);
  }

  /** The names of the columns to learn from, having checked those that the job mentions. */
  List<String> featureNames() {
    List<String> names =
        train
            .table()
            .names(Stream.concat(Stream.of(label), columns.keySet().stream()).distinct().toList());
    if (spec(label).kind() != ColumnSpec.Kind.AUTO) {
      throw setting.get("columns").get(label).error("is the label; set task instead");
    }
    return names.stream()
        .filter(name -> !name.equals(label) && spec(name).kind() != ColumnSpec.Kind.IGNORE)
        .toList();
  }

  /** All that decides which rows there are and how they are read. */
  String fingerprint(long seed) {
    return setting.resolved()
        + Cache.identity(train.table())
        + (validation == null ? "" : Cache.identity(validation.table()))
        + seed;
  }

  private static Source source(Setting path, Path folder, Setting data) {
    return path.checked(() -> Source.of(DataFiles.resolve(folder, path.text()), data));
  }
}
