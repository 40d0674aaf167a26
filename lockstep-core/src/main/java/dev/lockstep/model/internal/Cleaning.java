package dev.lockstep.model.internal;

import dev.lockstep.internal.Setting;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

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
    this.data = data;
    labels = labels(data);
    markers = data.get("missing").isPresent() ? texts(data.get("missing")) : USUAL_MARKERS;
    Setting map = data.get("label_map");
    map.keys().forEach(from -> labelMap.put(Cells.key(from), map.get(from).text()));
    data.get("columns").keys().forEach(this::ownMarkers);
  }

  /** The label columns that a {@code data} section names. */
  public static List<String> labels(Setting data) {
    Setting setting = data.get("label").require();
    List<String> names = setting.list().stream().map(Setting::text).toList();
    if (names.isEmpty() || Set.copyOf(names).size() < names.size()) {
      throw setting.error(names.isEmpty() ? "is empty" : "has a name twice");
    }
    return names;
  }

  /** Cleans rows of these columns in place. Any number of threads may use the result. */
  public Consumer<@Nullable Object[]> of(List<String> columns) {
    List<Markers> each =
        columns.stream().map(name -> new Markers(markers, ownMarkers(name))).toList();
    BitSet mappable = new BitSet();
    IntStream.range(0, columns.size())
        .filter(i -> !labelMap.isEmpty() && labels.contains(columns.get(i)))
        .forEach(mappable::set);
    return cells -> {
      for (int i = 0; i < each.size(); i++) {
        Object cell = cells[i];
        String mapped = mappable.get(i) && cell != null ? labelMap.get(Cells.key(cell)) : null;
        if (mapped != null) {
          cells[i] = mapped;
        } else if (cell != null && each.get(i).match(cell)) {
          cells[i] = null;
        }
      }
    };
  }

  private List<String> ownMarkers(String column) {
    Setting columns = data.get("columns");
    return columns.has(column) ? texts(columns.get(column).option("missing")) : List.of();
  }

  private static List<String> texts(Setting list) {
    return list.list().stream().map(each -> Cells.strip(each.text())).toList();
  }

  /** A marker that is a number matches by value, however it is written. */
  private static final class Markers {
    private final Set<String> texts = new HashSet<>(Set.of(""));
    private final double[] numbers;
    private final int longest;

    Markers(List<String> usual, List<String> own) {
      texts.addAll(usual);
      texts.addAll(own);
      numbers = texts.stream().mapToDouble(Cells::number).filter(Double::isFinite).toArray();
      longest = texts.stream().mapToInt(String::length).max().orElse(0);
    }

    boolean match(Object cell) {
      if (cell instanceof String
          || cell instanceof Numeral
          || (cell instanceof Timestamp time && time.written() instanceof String)) {
        String text = Cells.text(cell);
        if (text.length() <= longest && texts.contains(text)) {
          return true;
        }
      } else if (cell instanceof Number number && Double.isNaN(number.doubleValue())) {
        return true;
      }
      double value = numbers.length == 0 ? Double.NaN : Cells.number(cell);
      for (double marker : numbers) {
        if (marker == value) {
          return true;
        }
      }
      return false;
    }
  }
}
