package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.metrics.internal.LossTotals;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** Gradients, and the factor with which they enter the global sum. */
public record Contribution(Gradients gradients, double factor) {
  /** Leaves out the terms that nothing counted towards. */
  public static List<Contribution> of(List<Gradients> all, LossTotals totals) {
    List<Contribution> contributions = new ArrayList<>();
    for (Gradients gradients : all) {
      double factor = gradients.factor(totals);
      if (factor > 0) {
        contributions.add(new Contribution(gradients, factor));
      }
    }
    return contributions;
  }

  /** The parameters that any has a gradient for. */
  public static BitSet used(List<Contribution> contributions) {
    BitSet used = new BitSet();
    contributions.forEach(each -> used.or(each.gradients.used()));
    return used;
  }
}
