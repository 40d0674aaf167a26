package dev.lockstep.graph.internal;

import java.util.Arrays;

/**
 * Says why a model has no graph for some inputs. It then runs eagerly, which is also what reports
 * inputs that do not fit it.
 */
public final class Undescribed extends RuntimeException {
  public Undescribed(String reason) {
    super(reason, null, false, false);
  }

  public static void unless(boolean condition, String reason) {
    if (!condition) {
      throw new Undescribed(reason);
    }
  }

  /** For a condition on the shapes or types of these values. */
  public static void unlessFitting(boolean condition, Value... values) {
    if (!condition) {
      throw new Undescribed("a layer or loss has no plan for " + Arrays.toString(values));
    }
  }
}
