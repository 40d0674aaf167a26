package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Cells;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.MurmurHash3;
import org.jspecify.annotations.Nullable;

/** Gives each value of a category an id: by a list whose id 0 is for all others, or by a hash. */
public final class Vocabulary {
  private final Map<String, Integer> ids = new LinkedHashMap<>();
  private final int buckets;

  private Vocabulary(List<String> values, int buckets) {
    values.forEach(value -> ids.putIfAbsent(value, ids.size() + 1));
    this.buckets = buckets;
  }

  /** {@code values} are {@linkplain Cells#key keys}; the empty one stands for a missing value. */
  public static Vocabulary of(List<String> values) {
    return new Vocabulary(values, 0);
  }

  public static Vocabulary hashed(int buckets) {
    return new Vocabulary(List.of(), buckets);
  }

  static Vocabulary fromJson(Setting json) {
    Setting buckets = json.get("hash_buckets");
    return buckets.isPresent()
        ? hashed(buckets.count(1))
        : of(json.get("values").require().texts());
  }

  public int size() {
    return buckets > 0 ? buckets : ids.size() + 1;
  }

  public boolean isHashed() {
    return buckets > 0;
  }

  /** This list, and after it the values that only {@code other} has. */
  public Vocabulary plus(Vocabulary other) {
    return isHashed()
        ? this
        : of(Stream.concat(ids.keySet().stream(), other.ids.keySet().stream()).toList());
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

  /** Whether this is the id of all values that are not in the list. */
  boolean isUnseen(int id) {
    return id == 0 && buckets == 0;
  }

  ObjectNode addTo(ObjectNode json) {
    if (buckets > 0) {
      return json.put("hash_buckets", buckets);
    }
    ids.keySet().forEach(json.putArray("values")::add);
    return json;
  }

  @Override
  public String toString() {
    return buckets > 0
        ? "hashed into " + Spelling.count(buckets, "bucket")
        : Spelling.count(ids.size(), "value");
  }
}
