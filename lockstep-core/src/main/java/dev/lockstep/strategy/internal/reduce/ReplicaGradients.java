package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.internal.BufferUpdates;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** What a replica has of a step once backward has run. {@code buffers} go by their index. */
public record ReplicaGradients(
    StepHeader header, List<Gradients> gradients, Map<Integer, BufferUpdates.Update> buffers) {
  /** The gradients of all, in their order, as they enter the sum of a batch with these totals. */
  public static List<Contribution> contributions(List<ReplicaGradients> all, LossTotals totals) {
    List<Gradients> gradients = new ArrayList<>();
    all.forEach(each -> gradients.addAll(each.gradients));
    return Contribution.of(gradients, totals);
  }
}
