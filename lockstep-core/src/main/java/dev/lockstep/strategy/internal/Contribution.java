package dev.lockstep.strategy.internal;

import dev.lockstep.metrics.internal.LossTotals;
import java.util.ArrayList;
import java.util.List;

/** Gradients, and the factor with which they enter the global sum. */
record Contribution(Gradients gradients, double factor) {
  /** Leaves out the terms that nothing counted towards. */
  static List<Contribution> of(List<Gradients> all, LossTotals totals) {
    List<Contribution> contributions = new ArrayList<>();
    for (Gradients gradients : all) {
      double factor = gradients.factor(totals);
      if (factor > 0) {
        contributions.add(new Contribution(gradients, factor));
      }
    }
    return contributions;
  }
}
