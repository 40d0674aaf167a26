package dev.lockstep.model.internal.networks;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Features;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The settings that size a model, to name the largest when it is too big. */
public final class SizeSettings {
  /** A setting of this size is named even beside a larger one, since sizes multiply. */
  private static final long LARGE = 10_000;

  private static final int MOST_NAMED = 3;

  private final Map<String, Long> byKey = new LinkedHashMap<>();

  /** Adds every number in a section. */
  public SizeSettings add(String key, JsonNode section) {
    if (section.isValueNode()) {
      byKey.put(key, section.asLong());
    } else if (section.isArray()) {
      IntStream.range(0, section.size()).forEach(i -> add(key + "." + i, section.get(i)));
    } else {
      section.properties().forEach(each -> add(key + "." + each.getKey(), each.getValue()));
    }
    return this;
  }

  public SizeSettings add(String key, Features features) {
    for (Column column : features.columns()) {
      add(
          key + "." + column.name(),
          column.toJson().retain("hash_buckets", "max_length", "shape", "embedding_dim"));
    }
    return this;
  }

  /** Such as "model.hidden.0 is 2000000000". */
  public String largest() {
    List<Map.Entry<String, Long>> sorted =
        byKey.entrySet().stream()
            .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
            .limit(MOST_NAMED)
            .toList();
    return sorted.stream()
        .filter(each -> each.equals(sorted.get(0)) || each.getValue() >= LARGE)
        .map(each -> each.getKey() + " is " + each.getValue())
        .collect(Collectors.joining(" and "));
  }
}
