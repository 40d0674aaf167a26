package dev.lockstep.model.internal.cells;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/** What {@link Cleaning} does to one column. A marker that is a number matches by value. */
public final class ColumnCleaner {
  /** What becomes of a dictionary: its cells after mapping, and those that mean no value. */
  private record Cleaned(Dictionary cells, BitSet missing) {}

  private final Set<String> texts = new HashSet<>(Set.of(""));
  private final double[] numbers;
  private final int longest;
  private final Map<String, String> respellings;
  private final boolean label;

  /** {@code respellings} are by key. An infinite {@code label} is none. */
  ColumnCleaner(List<String> markers, Map<String, String> respellings, boolean label) {
    this.respellings = respellings;
    this.label = label;
    texts.addAll(markers);
    numbers = texts.stream().mapToDouble(Cells::number).filter(Double::isFinite).toArray();
    longest = texts.stream().mapToInt(String::length).max().orElse(0);
  }

  public @Nullable Object clean(Object cell) {
    String mapped = respellings.isEmpty() ? null : respellings.get(Cells.key(cell));
    return mapped != null ? mapped : isMarker(cell) ? null : cell;
  }

  /** The texts that mean no value, sorted. */
  public List<String> markers() {
    return texts.stream().sorted().toList();
  }

  /** Those of them that are numbers, by value. */
  public DoubleStream numericMarkers() {
    return Arrays.stream(numbers).sorted();
  }

  Values clean(Values raw) {
    Values values = respellings.isEmpty() ? raw : raw.coded();
    Cleaned cleaned = values.dictionary().derived(this, () -> clean(values.dictionary()));
    BitSet missing = cleaned.missing();
    Values marked =
        missing.isEmpty()
            ? values
            : values.without(row -> values.code(row) >= 0 && missing.get(values.code(row)));
    if (values.mayHoldNumbers() && (label || numbers.length > 0)) {
      marked =
          marked.without(row -> Values.isNumber(values.code(row)) && isMarker(values.number(row)));
    }
    return marked.with(cleaned.cells());
  }

  private Cleaned clean(Dictionary dictionary) {
    BitSet missing = new BitSet();
    List<Object> mapped = new ArrayList<>(respellings.isEmpty() ? 0 : dictionary.size());
    for (int code = 0; code < dictionary.size(); code++) {
      Object cell = clean(dictionary.get(code));
      if (cell == null) {
        missing.set(code);
      }
      if (!respellings.isEmpty()) {
        mapped.add(cell == null ? "" : cell);
      }
    }
    return new Cleaned(respellings.isEmpty() ? dictionary : new Dictionary(mapped), missing);
  }

  private boolean isMarker(Object cell) {
    if (cell instanceof String
        || cell instanceof Numeral
        || (cell instanceof Timestamp time && time.written() instanceof String)) {
      String text = Cells.text(cell);
      if (text.length() <= longest && texts.contains(text)) {
        return true;
      }
    } else if (cell instanceof Number number) {
      return Double.isNaN(number.doubleValue()) || isMarker(Cells.number(cell));
    }
    return numbers.length > 0 && isMarker(Cells.number(cell));
  }

  private boolean isMarker(double value) {
    for (double marker : numbers) {
      if (marker == value) {
        return true;
      }
    }
    return label && Double.isInfinite(value);
  }
}
