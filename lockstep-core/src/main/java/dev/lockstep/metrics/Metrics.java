package dev.lockstep.metrics;

import dev.lockstep.internal.Require;
import dev.lockstep.nn.internal.Labels;
import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * The usual metrics, with scikit-learn's values.
 *
 * <p>Those of classifiers take logits: {@code [rows, classes, ...]} with class numbers as labels,
 * or one logit for each label of 0 or 1. Labels of -100 are left out. With two classes, precision,
 * recall, F1, AUC and average precision are those of class 1; with more, they are the unweighted
 * mean over the classes that occur.
 *
 * <p>All take {@linkplain Metric#weighted weights of rows}. A row of weight 0 counts as absent.
 */
public final class Metrics {
  private record Named(String name, boolean higherIsBetter, Supplier<Metric.State> states)
      implements Metric {
    @Override
    public State newState() {
      return states.get();
    }
  }

  private interface RowScore {
    double of(Predictions batch, int row);
  }

  private Metrics() {}

  public static Metric accuracy() {
    return perRow("accuracy", true, (batch, row) -> batch.rank(row) == 0 ? 1 : 0);
  }

  /**
   * The share of rows whose label is among the {@code k} likeliest classes; named {@code top_k}.
   */
  public static Metric topK(int k) {
    Require.positive("k", k);
    return perRow("top_" + k, true, (batch, row) -> batch.rank(row) < k ? 1 : 0);
  }

  public static Metric precision() {
    return ofCounts("precision", (hits, predicted, actual) -> hits / predicted);
  }

  public static Metric recall() {
    return ofCounts("recall", (hits, predicted, actual) -> hits / actual);
  }

  public static Metric f1() {
    return ofCounts("f1", (hits, predicted, actual) -> 2 * hits / (predicted + actual));
  }

  /** The exact area under the ROC curve. It keeps every row's score. */
  public static Metric auc() {
    return new Named("auc", true, () -> new Ranking(RankedScores::auc));
  }

  /** The exact area under the precision-recall steps. It keeps every row's score. */
  public static Metric averagePrecision() {
    return new Named("average_precision", true, () -> new Ranking(RankedScores::averagePrecision));
  }

  /**
   * The mean of each group's own AUC, weighted by its rows, over the groups that have both classes.
   * Its labels are {@code [rows, 2]}: the class, and the group's number.
   */
  public static Metric groupAuc() {
    return new Named("group_auc", true, GroupedAuc::new);
  }

  public static Metric logLoss() {
    RowScore loss = (batch, row) -> -batch.logProbabilities(row)[batch.label(row)];
    return ofMean(
        "log_loss",
        false,
        (output, labels, weights) -> {
          Predictions batch = new Predictions(output, labels, weights);
          // A class with no output has no probability, and would make the mean infinite.
          return sumAndWeight(batch, row -> !batch.isUnseen(row), loss);
        });
  }

  public static Metric mae() {
    return ofMean("mae", false, ofErrors(Tensor::abs));
  }

  public static Metric mse() {
    return ofMean("mse", false, ofErrors(Tensor::square));
  }

  public static Metric rmse() {
    return summed("rmse", false, ofErrors(Tensor::square), sums -> Math.sqrt(sums[0] / sums[1]));
  }

  /** Your own metric: the mean of all elements that {@code values} gives for all batches. */
  public static Metric mean(String name, boolean higherIsBetter, BinaryOperator<Tensor> values) {
    return ofMean(
        name,
        higherIsBetter,
        Sums.byWeight(values.andThen(each -> sumAndWeight(each, RowWeights.EQUAL))));
  }

  /**
   * Your own metric: {@code sums} are added up over all batches, and {@code finish} gets the
   * totals.
   */
  public static Metric ofSums(
      String name,
      boolean higherIsBetter,
      BiFunction<Tensor, Tensor, double[]> sums,
      ToDoubleFunction<double[]> finish) {
    return summed(name, higherIsBetter, Sums.byWeight(sums), finish);
  }

  private static Metric summed(
      String name, boolean higherIsBetter, Sums.OfBatch sums, ToDoubleFunction<double[]> finish) {
    return new Named(name, higherIsBetter, () -> new Sums(sums, finish));
  }

  private static Metric perRow(String name, boolean higherIsBetter, RowScore score) {
    return ofMean(
        name,
        higherIsBetter,
        (output, labels, weights) ->
            sumAndWeight(new Predictions(output, labels, weights), row -> true, score));
  }

  private static Metric ofMean(String name, boolean higherIsBetter, Sums.OfBatch sumAndWeight) {
    return summed(name, higherIsBetter, sumAndWeight, sums -> sums[0] / sums[1]);
  }

  private static Metric ofCounts(String name, Confusion.Score score) {
    return summed(name, true, Confusion::count, counts -> Confusion.average(counts, score));
  }

  private static Sums.OfBatch ofErrors(UnaryOperator<Tensor> size) {
    return (output, labels, weights) -> {
      Tensor truth = Labels.shapedLike(output, labels).to(DType.FLOAT64);
      return sumAndWeight(size.apply(output.to(DType.FLOAT64).sub(truth)), weights);
    };
  }

  private static double[] sumAndWeight(Predictions batch, IntPredicate counts, RowScore score) {
    int[] rows = IntStream.range(0, batch.count).filter(counts).toArray();
    return new double[] {
      Arrays.stream(rows).mapToDouble(row -> batch.weight(row) * score.of(batch, row)).sum(),
      Arrays.stream(rows).mapToDouble(batch::weight).sum()
    };
  }

  private static double[] sumAndWeight(Tensor values, RowWeights weights) {
    return new double[] {
      weights.sum(values.to(DType.FLOAT64)).item(), weights.total(values.numel())
    };
  }
}
