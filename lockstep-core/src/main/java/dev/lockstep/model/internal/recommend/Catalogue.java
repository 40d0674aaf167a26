package dev.lockstep.model.internal.recommend;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.model.internal.cells.Cells;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The items that a model knows, each with its number of events. An id is a place among them.
 * Immutable.
 */
public final class Catalogue {
  private final List<String> names;
  private final long[] counts;

  /** Made when first wanted, since training has its ids already. */
  private @Nullable Map<String, Integer> ids;

  /** The commonest come first. The array is not copied. */
  public Catalogue(List<String> names, long[] counts) {
    Require.that(
        !names.isEmpty() && names.size() == counts.length,
        "each item needs its count, and there must be one");
    this.names = List.copyOf(names);
    this.counts = counts;
  }

  public static Catalogue fromJson(JsonNode json) {
    return new Catalogue(
        json.path("names").valueStream().map(JsonNode::asText).toList(),
        json.path("counts").valueStream().mapToLong(JsonNode::asLong).toArray());
  }

  public ObjectNode toJson() {
    ObjectNode json = Json.object();
    names.forEach(json.putArray("names")::add);
    Arrays.stream(counts).forEach(json.putArray("counts")::add);
    return json;
  }

  public int size() {
    return names.size();
  }

  public String name(int id) {
    return names.get(id);
  }

  public long count(int id) {
    return counts[id];
  }

  /** -1 for an item that it lacks. Cells are compared as categories are. */
  public int idOf(Object cell) {
    return ids().getOrDefault(Cells.key(cell), -1);
  }

  /** With further items, which have had no event. */
  public Catalogue plus(List<String> more) {
    return new Catalogue(
        Stream.concat(names.stream(), more.stream()).toList(),
        Arrays.copyOf(counts, size() + more.size()));
  }

  private synchronized Map<String, Integer> ids() {
    if (ids == null) {
      Map<String, Integer> all = new HashMap<>();
      names.forEach(name -> all.put(Cells.key(name), all.size()));
      ids = all;
    }
    return ids;
  }
}
