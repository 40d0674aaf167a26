package dev.lockstep.metrics;

import dev.lockstep.BadInputException;
import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.Tensor;
import java.util.function.UnaryOperator;

/** A score of outputs against labels. {@link Metrics} has the usual ones. */
public interface Metric {
  /** What one worker has seen. Used by one thread. */
  interface State {
    /** Takes in a batch. The tensors are freed afterwards. */
    void add(Tensor output, Tensor labels);

    /**
     * Takes in a batch with a weight for each row, as scikit-learn's {@code sample_weight}. All
     * that {@link Metrics} makes can. A state of your own that does not override this refuses.
     */
    default void add(Tensor output, Tensor labels, Tensor weights) {
      throw new BadInputException(
          "the rows have weights, but the metric's state "
              + getClass().getName()
              + " does not override add(output, labels, weights)");
    }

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
        this,
        (state, output, given, weights) ->
            Adapted.add(state, outputs.apply(output), labels.apply(given), weights));
  }

  /** This metric of labels {@code [rows, 2]} or wider, whose last column is the row's weight. */
  default Metric weighted() {
    return new Adapted(
        this,
        (state, output, labels, more) -> {
          Tensor own = RowWeights.lastColumn(labels);
          Tensor weights = more == null ? own : own.mul(more.reshape(-1));
          state.add(output, RowWeights.otherColumns(labels), weights);
        });
  }

  /** This metric with the rows of one class label left out, as a loss ignores padding. */
  default Metric ignoring(long label) {
    return new Adapted(
        this,
        (state, output, labels, weights) -> {
          Tensor flat = labels.reshape(-1);
          Tensor kept = Tensor.arange(flat.numel()).maskedSelect(flat.ne((double) label));
          if (kept.numel() > 0) {
            Tensor ofLabels =
                weights == null
                    ? null
                    : weights.reshape(-1, 1).repeat(1, flat.numel() / weights.numel()).reshape(-1);
            Adapted.add(
                state,
                Predictions.rows(output, labels).indexSelect(0, kept),
                flat.indexSelect(0, kept),
                ofLabels == null ? null : ofLabels.indexSelect(0, kept));
          }
        });
  }
}
