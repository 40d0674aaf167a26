package dev.lockstep.metrics;

import dev.lockstep.tensor.Tensor;
import java.util.function.UnaryOperator;

/** A score of outputs against labels. {@link Metrics} has the usual ones. */
public interface Metric {
  /** What one worker has seen. Used by one thread. */
  interface State {
    /** Takes in a batch. The tensors are freed afterwards. */
    void add(Tensor output, Tensor labels);

    /** All that has been taken in, as numbers that can travel to another worker. */
    double[] snapshot();

    /** Takes in another state's snapshot, as if its batches had been added here. */
    void merge(double[] snapshot);

    /** The score, or NaN where it is undefined. */
    double value();
  }

  /** In a history it gains the prefix {@code val_}. */
  String name();

  boolean higherIsBetter();

  State newState();

  /** This metric of transformed outputs and labels, such as those scaled back to their units. */
  default Metric on(UnaryOperator<Tensor> outputs, UnaryOperator<Tensor> labels) {
    return new Adapted(
        this, (state, output, given) -> state.add(outputs.apply(output), labels.apply(given)));
  }

  /** This metric with the rows of one class label left out, as a loss ignores padding. */
  default Metric ignoring(long label) {
    return new Adapted(
        this,
        (state, output, labels) -> {
          Tensor flat = labels.reshape(-1);
          Tensor kept = Tensor.arange(flat.numel()).maskedSelect(flat.ne((double) label));
          if (kept.numel() > 0) {
            state.add(
                Predictions.rows(output, labels).indexSelect(0, kept), flat.indexSelect(0, kept));
          }
        });
  }
}
