package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import java.util.List;

/**
 * The least and the greatest value that training saw. A network's answer beyond them is an accident
 * of its weights, so a value there is read as the nearer of the two.
 */
public record Range(double least, double greatest) {
  /** Of a column that was fitted with no range. */
  public static final Range ALL = new Range(Double.NEGATIVE_INFINITY, Double.POSITIVE_INFINITY);

  public Range {
    Require.that(least <= greatest, "a range cannot end before it starts");
  }

  static Range fromJson(Setting json) {
    List<Setting> ends = json.list();
    if (ends.size() != 2 && json.isPresent()) {
      throw json.error("must be two numbers");
    }
    return ends.isEmpty() ? ALL : new Range(ends.get(0).number(), ends.get(1).number());
  }

  double clamp(double value) {
    return value < least ? least : value > greatest ? greatest : value;
  }

  double length() {
    return greatest - least;
  }

  ObjectNode addTo(ObjectNode json, String key) {
    if (!equals(ALL)) {
      json.putArray(key).add(least).add(greatest);
    }
    return json;
  }
}
