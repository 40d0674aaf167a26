package dev.lockstep.train;

import java.io.Serializable;
import java.util.AbstractMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Values that are fetched from a GPU only if somebody reads them. */
final class LateValues extends AbstractMap<String, Double> implements Serializable {
  private static final long serialVersionUID = 1;

  private final transient Supplier<Map<String, Double>> fetch;
  private transient @Nullable Map<String, Double> values;

  LateValues(Supplier<Map<String, Double>> fetch) {
    this.fetch = fetch;
  }

  @Override
  public synchronized Set<Map.Entry<String, Double>> entrySet() {
    if (values == null) {
      values = fetch.get();
    }
    return values.entrySet();
  }

  private Object writeReplace() {
    return new LinkedHashMap<>(this);
  }
}
