package dev.lockstep.jobs.internal.settings;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The keys that a search changes, and their values. A position has a number from 0 to 1 for each.
 *
 * @param dimensions by dotted key
 * @param lacking by dotted key, the choices of a type with which a job has no such key
 */
public record SearchSpace(
    Map<String, Dimension> dimensions, Map<String, List<Map.Entry<String, String>>> lacking) {
  public List<String> keys() {
    return List.copyOf(dimensions.keySet());
  }

  /** By dotted key, without the keys that the chosen types lack. */
  public Map<String, String> valuesAt(double[] position) {
    Map<String, String> all = new LinkedHashMap<>();
    dimensions.forEach((key, dimension) -> all.put(key, dimension.valueAt(position[all.size()])));
    Map<String, String> values = new LinkedHashMap<>(all);
    values
        .keySet()
        .removeIf(
            key -> !Collections.disjoint(all.entrySet(), lacking.getOrDefault(key, List.of())));
    return values;
  }

  /** With NaN for a value that is absent, or outside the space. */
  public double[] positionOf(Map<String, String> values) {
    return dimensions.entrySet().stream()
        .mapToDouble(each -> each.getValue().positionOf(values.getOrDefault(each.getKey(), "")))
        .toArray();
  }
}
