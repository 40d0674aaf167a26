package dev.lockstep.jobs.internal.importance;

import dev.lockstep.internal.Memory;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.EmbeddedColumn;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.Module;

/**
 * How many rows may go through a model. It is reckoned from the model's size and not by the clock,
 * so that a result does not depend on the machine or its load.
 */
public record WorkBudget(double rows) {
  /** What a row takes besides the products with the weights, as so many operations. */
  private static final double PER_ROW = 50_000;

  private static final double PER_ELEMENT = 1_000;

  /** That of so many floating-point operations. A core does about 3e10 in a second. */
  public static WorkBudget of(double operations, ModelSpec spec, Module module) {
    double weights =
        module.parameters().values().stream()
            .filter(parameter -> !parameter.isSparse())
            .mapToDouble(parameter -> Memory.elements(parameter.shape()))
            .sum();
    double elements = spec.features().columns().stream().mapToDouble(Column::width).sum();
    return new WorkBudget(
        operations / (2 * weights + PER_ROW + PER_ELEMENT * elements + ofEncoders(spec)));
  }

  /**
   * That of so many operations of the networks that columns bring. It is infinite if there are
   * none.
   */
  public static WorkBudget ofEncoders(double operations, ModelSpec spec) {
    return new WorkBudget(operations / ofEncoders(spec));
  }

  private static double ofEncoders(ModelSpec spec) {
    return spec.features().of(EmbeddedColumn.class).stream()
        .mapToDouble(EmbeddedColumn::operations)
        .sum();
  }

  /** The rows for each of so many columns, and for the pass that shuffles none. */
  public int rowsPerColumn(int columns) {
    return (int) (rows / (columns + 1));
  }
}
