package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Cells;
import java.nio.charset.StandardCharsets;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.MurmurHash3;
import org.jspecify.annotations.Nullable;

/** Gives each value of a category an id: by a list whose id 0 is for all others, or by a hash. */
public final class Vocabulary {
  private static final int MOST_TYPICAL = 8;

  /** Further values would each cost a pass through the model, and count for little. */
  private static final double TYPICAL_SHARE = 0.9;

  private final Map<String, Integer> ids = new LinkedHashMap<>();
  private final int buckets;

  /** The most frequent values, with their training rows. Empty if they were not counted. */
  private final Map<String, Long> frequent;

  private Vocabulary(List<String> values, int buckets, Map<String, Long> frequent) {
    this.frequent = frequent;
    values.forEach(value -> ids.putIfAbsent(value, ids.size() + 1));
    this.buckets = buckets;
  }

  /** {@code values} are {@linkplain Cells#key keys}; the empty one stands for a missing value. */
  public static Vocabulary of(List<String> values) {
    return new Vocabulary(values, 0, Map.of());
  }

  /** The same, with a note of the few values that most training rows have. */
  public Vocabulary counted(ToLongFunction<String> rows) {
    List<String> values = values();
    double wanted = TYPICAL_SHARE * values.stream().mapToLong(rows).sum();
    Map<String, Long> most = new LinkedHashMap<>();
    for (String value :
        values.stream()
            .sorted(Comparator.comparingLong(rows).reversed())
            .limit(MOST_TYPICAL)
            .toList()) {
      if (wanted > 0) {
        most.put(value, rows.applyAsLong(value));
        wanted -= rows.applyAsLong(value);
      }
    }
    return new Vocabulary(values, buckets, most);
  }

  public static Vocabulary hashed(int buckets) {
    return new Vocabulary(List.of(), buckets, Map.of());
  }

  static Vocabulary fromJson(Setting json) {
    Setting buckets = json.get("hash_buckets");
    if (buckets.isPresent()) {
      return hashed(buckets.count(1));
    }
    Map<String, Long> frequent = new LinkedHashMap<>();
    for (Setting each : json.get("frequent").list()) {
      frequent.put(each.get("value").text(), each.get("rows").whole());
    }
    return new Vocabulary(json.get("values").require().texts(), 0, frequent);
  }

  public int size() {
    return buckets > 0 ? buckets : ids.size() + 1;
  }

  /** In the order of their ids, from 1. None if they are hashed. */
  public List<String> values() {
    return List.copyOf(ids.keySet());
  }

  public boolean isHashed() {
    return buckets > 0;
  }

  /** This list, and after it the values that only {@code other} has. */
  public Vocabulary plus(Vocabulary other) {
    return isHashed()
        ? this
        : new Vocabulary(
            Stream.concat(ids.keySet().stream(), other.ids.keySet().stream()).toList(),
            0,
            frequent);
  }

  /** For each id, the id that {@code earlier} gives to the same value. */
  public IntStream idsIn(Vocabulary earlier) {
    return isHashed() || earlier.isHashed()
        ? IntStream.range(0, size())
        : IntStream.concat(
            IntStream.of(0),
            ids.keySet().stream().mapToInt(value -> earlier.ids.getOrDefault(value, 0)));
  }

  public int idOf(@Nullable Object cell) {
    String key = cell == null ? "" : Cells.key(cell);
    return buckets > 0
        ? Integer.remainderUnsigned(
            MurmurHash3.hash32x86(key.getBytes(StandardCharsets.UTF_8)), buckets)
        : ids.getOrDefault(key, 0);
  }

  /** The most frequent values or, with no counts, a few that are spread over all the ids. */
  List<TypicalValue> typicalValues() {
    if (!frequent.isEmpty()) {
      return frequent.entrySet().stream()
          .map(each -> new TypicalValue(each.getKey(), each.getValue()))
          .toList();
    }
    List<String> values = ids.isEmpty() ? ClassLabel.numbered(MOST_TYPICAL) : values();
    int count = Math.min(MOST_TYPICAL, values.size());
    return IntStream.range(0, count)
        .mapToObj(i -> new TypicalValue(values.get((2 * i + 1) * values.size() / (2 * count)), 1))
        .toList();
  }

  /** Whether this is the id of all values that are not in the list. */
  boolean isUnseen(int id) {
    return id == 0 && buckets == 0;
  }

  ObjectNode addTo(ObjectNode json) {
    if (buckets > 0) {
      return json.put("hash_buckets", buckets);
    }
    ids.keySet().forEach(json.putArray("values")::add);
    frequent.forEach(
        (value, rows) ->
            json.withArrayProperty("frequent").addObject().put("value", value).put("rows", rows));
    return json;
  }

  @Override
  public String toString() {
    return buckets > 0
        ? "hashed into " + Spelling.count(buckets, "bucket")
        : Spelling.count(ids.size(), "value");
  }
}
