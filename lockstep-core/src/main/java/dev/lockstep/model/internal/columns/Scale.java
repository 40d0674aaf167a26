package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Decimals;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;

/** Standardises a number. */
public record Scale(double mean, double deviation) {
  public Scale {
    Require.positive("deviation", deviation);
  }

  static Scale fromJson(Setting json) {
    return new Scale(json.get("mean").number(), json.get("deviation").number());
  }

  float apply(double value) {
    return (float) ((value - mean) / deviation);
  }

  ObjectNode addTo(ObjectNode json) {
    return json.put("mean", mean).put("deviation", deviation);
  }

  @Override
  public String toString() {
    return "mean " + Decimals.brief(mean) + ", deviation " + Decimals.brief(deviation);
  }
}
