package dev.lockstep.model.internal.cells;

import dev.lockstep.internal.Setting;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * What a job's {@code data} section does to raw values before any encoder sees them: markers become
 * null, and labels are mapped. It is read again from a saved model's job.
 */
public final class Cleaning {
  private static final List<String> USUAL_MARKERS =
      List.of("NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "?", "#N/A", "<NA>", "NaT", "\\N");

  private final Setting data;
  private final List<String> labels;
  private final List<String> markers;
  private final Map<String, String> labelMap = new HashMap<>();

  public Cleaning(Setting data) {
    this(data, USUAL_MARKERS);
  }

  private Cleaning(Setting data, List<String> usual) {
    this.data = data;
    labels = labels(data);
    markers = data.get("missing").isPresent() ? texts(data.get("missing")) : usual;
    Setting map = data.get("label_map");
    map.keys().forEach(from -> labelMap.put(Cells.key(from), map.get(from).text()));
    data.get("columns").keys().forEach(this::ownMarkers);
  }

  /** The label columns that a {@code data} section names. */
  public static List<String> labels(Setting data) {
    Setting setting = data.get("label").require();
    List<String> names = setting.texts();
    if (names.isEmpty() || Set.copyOf(names).size() < names.size()) {
      throw setting.error(names.isEmpty() ? "is empty" : "has a name twice");
    }
    return names;
  }

  /** For cells that are names of folders, among which {@code NA} is one like any other. */
  public Cleaning withoutUsualMarkers() {
    return new Cleaning(data, List.of());
  }

  /** The cleaner of one column. Any number of threads may use it. */
  public ColumnCleaner of(String column) {
    boolean label = labels.contains(column);
    return new ColumnCleaner(
        Stream.concat(markers.stream(), ownMarkers(column).stream()).toList(),
        label ? labelMap : Map.of(),
        label);
  }

  /** Cleans chunks that start with these columns, and leaves any others as they are. */
  public UnaryOperator<Chunk> of(List<String> columns) {
    List<ColumnCleaner> cleaners = columns.stream().map(this::of).toList();
    return chunk -> {
      List<Values> cleaned = new ArrayList<>(chunk.columns());
      for (int i = 0; i < cleaners.size(); i++) {
        cleaned.set(i, cleaners.get(i).clean(chunk.column(i)));
      }
      return chunk.with(cleaned);
    };
  }

  private List<String> ownMarkers(String column) {
    Setting columns = data.get("columns");
    return columns.has(column) ? texts(columns.get(column).option("missing")) : List.of();
  }

  private static List<String> texts(Setting list) {
    return list.list().stream().map(each -> Cells.strip(each.text())).toList();
  }
}
