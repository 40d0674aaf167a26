package dev.lockstep.graph.internal.plan;

import dev.lockstep.graph.internal.TableRead;
import dev.lockstep.graph.internal.Weight;
import dev.lockstep.tensor.Tensor;
import java.util.List;

/**
 * Takes each weight's gradient as soon as a backward pass has it: one call for a dense weight, and
 * any number for a sparse one. All of it is lent until the workspace runs its next pass.
 */
public interface GradientSink {
  /** It lies like the weight. */
  void dense(Weight weight, Tensor gradient);

  /** {@code factors} are the two that it multiplies. */
  void factored(Weight weight, FactoredGradient gradient, List<Tensor> factors);

  /** The handle of the values is in the current scope. */
  void rows(Weight table, TableRead.Rows rows);
}
