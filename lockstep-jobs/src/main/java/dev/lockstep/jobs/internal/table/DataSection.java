package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.Cells;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A job's {@code data}. The files exist, and none has been opened. */
public final class DataSection {
  private static final double USUAL_HOLD_OUT = 0.1;

  final Table train;
  final @Nullable Table validation;

  /** The share of the training rows that validates instead; 0 for none. */
  final double heldOut;

  final String label;
  private final Setting setting;
  private final Map<String, ColumnSpec> columns = new LinkedHashMap<>();

  private DataSection(Setting data, Path folder, boolean holdsOutByDefault) {
    setting = data;
    train = table(data.get("train"), folder);
    label = data.get("label").text();
    Setting validated = data.get("validation");
    if (validated.isPresent() && Double.isNaN(Cells.number(validated.text()))) {
      validation = table(validated, folder);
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

  public static DataSection read(Setting data, Path folder, boolean holdsOutByDefault) {
    return new DataSection(data, folder, holdsOutByDefault);
  }

  public boolean isValidated() {
    return validation != null || heldOut > 0;
  }

  ColumnSpec spec(String column) {
    return columns.getOrDefault(column, ColumnSpec.INFERRED);
  }

  /** The names of the columns to learn from, having checked those that the job mentions. */
  List<String> featureNames() {
    List<String> names = train.names();
    Path file = train.files().get(0);
    setting.get("label").checked(() -> Table.indexOf(label, names, file));
    columns
        .keySet()
        .forEach(
            name ->
                setting.get("columns").get(name).checked(() -> Table.indexOf(name, names, file)));
    if (columns.containsKey(label)) {
      throw setting.get("columns").get(label).error("is the label; set task instead");
    }
    return names.stream()
        .filter(name -> !name.equals(label) && spec(name).kind() != ColumnSpec.Kind.IGNORE)
        .toList();
  }

  /** All that decides which rows there are and how they are read. */
  String fingerprint(long seed) {
    return setting.resolved()
        + Cache.identity(train)
        + (validation == null ? "" : Cache.identity(validation))
        + (heldOut > 0 ? seed : "");
  }

  private static Table table(Setting path, Path folder) {
    return path.checked(() -> new Table(DataFiles.find(DataFiles.resolve(folder, path.text()))));
  }
}
