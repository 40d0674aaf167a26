package dev.lockstep.metrics;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.nn.Loss;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.internal.Labels;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A whole weight is so many copies of the row, whose scores other tests compare with Python's. */
class WeightedScoresTest {
  private static final int ROWS = 40;

  private final Scope scope = Scope.open();
  private final SplittableRandom random = new SplittableRandom(7);
  private final long[] counts = random.longs(ROWS, 0, 4).toArray();
  private final Tensor weights = Tensor.of(counts).to(DType.FLOAT64);
  private final Tensor copies = Tensor.call("repeat_interleave.Tensor", Tensor.of(counts)).get(0);

  /** With no classes, the labels are numbers. */
  record Case<T>(T scorer, int outputs, int classes) {}

  @AfterEach
  void free() {
    scope.close();
  }

  /** Halves, so that there are ties. */
  private Tensor outputs(int width) {
    double[] values = random.ints((long) ROWS * width, -4, 5).mapToDouble(i -> i / 2.0).toArray();
    return Tensor.of(values, ROWS, width).to(DType.FLOAT32);
  }

  private Tensor labels(int classes) {
    return classes == 0
        ? outputs(1).reshape(ROWS)
        : Tensor.of(random.longs(ROWS, 0, classes).toArray());
  }

  private static double score(Metric metric, Tensor output, Tensor labels) {
    Metric.State state = metric.newState();
    state.add(output, labels);
    return state.value();
  }

  static Stream<Case<LossFunction>> losses() {
    LossFunction own =
        (output, labels) ->
            Loss.mean(output.reshape(-1).sub(labels).pow(4))
                .named("a")
                .plus(Loss.mean(output.abs()).named("b"));
    return Stream.of(
        new Case<>(Losses.mse(), 1, 0),
        new Case<>(Losses.l1(), 1, 0),
        new Case<>(Losses.huber(0.7), 1, 0),
        new Case<>(Losses.binaryCrossEntropy(3), 1, 2),
        new Case<>(Losses.crossEntropy(), 4, 4),
        new Case<>(Losses.crossEntropy().classWeights(1, 0, 2, 5).labelSmoothing(0.2), 4, 4),
        new Case<>(Losses.crossEntropy().ignoring(2), 4, 4),
        new Case<>(own, 1, 0));
  }

  @ParameterizedTest
  @MethodSource("losses")
  void aLossAndItsGradientAreThoseOfRepeatedRowsAtAnyScale(Case<LossFunction> each) {
    Tensor output = outputs(each.outputs()).requireGrad();
    Tensor labels = labels(each.classes());
    Tensor repeated =
        each.scorer().apply(output.indexSelect(0, copies), labels.indexSelect(0, copies)).value();
    double[] expected = gradient(repeated, output);
    for (double scale : new double[] {1, 1e-60, 1e60}) {
      Tensor carrying = Tensor.stack(List.of(labels.to(DType.FLOAT64), weights.mul(scale)), 1);
      Tensor weighted = each.scorer().weighted().apply(output, carrying).value();
      assertThat(weighted.item()).isCloseTo(repeated.item(), within(1e-4));
      assertThat(gradient(weighted, output)).containsExactly(expected, within(1e-5));
    }
    assertThat(each.scorer().apply(output, labels, weights.zerosLike()).terms())
        .isNotEmpty()
        .allMatch(term -> term.weight() == 0 && term.sum().item() == 0);
  }

  private static double[] gradient(Tensor loss, Tensor output) {
    return Autograd.gradients(loss, loss.onesLike(), List.of(output), Autograd.Graph.FREE)
        .get(0)
        .orElseThrow()
        .toDoubleArray();
  }

  static Stream<Case<Metric>> metrics() {
    Stream<Metric> ofClasses =
        Stream.of(
            Metrics.accuracy(),
            Metrics.topK(2),
            Metrics.precision(),
            Metrics.recall(),
            Metrics.f1(),
            Metrics.auc(),
            Metrics.averagePrecision(),
            Metrics.logLoss(),
            Metrics.f1().ignoring(0));
    Stream<Metric> ofNumbers =
        Stream.of(
            Metrics.mae(),
            Metrics.mse(),
            Metrics.rmse(),
            Metrics.mean("bias", false, (output, labels) -> output.reshape(-1).sub(labels)));
    return Stream.concat(
        ofClasses.flatMap(metric -> Stream.of(new Case<>(metric, 1, 2), new Case<>(metric, 4, 4))),
        ofNumbers.map(metric -> new Case<>(metric, 1, 0)));
  }

  @ParameterizedTest
  @MethodSource("metrics")
  void theMergedMetricOfTwoWorkersIsThatOfRepeatedRows(Case<Metric> each) {
    Tensor output = outputs(each.outputs());
    Tensor labels = labels(each.classes());
    Metric.State all = each.scorer().newState();
    for (int from = 0; from < ROWS; from += 20) {
      Metric.State own = each.scorer().newState();
      own.add(
          output.narrow(0, from, 20),
          labels.narrow(0, from, 20),
          weights.narrow(0, from, 20).mul(1e-9));
      all.merge(own.snapshot());
    }
    assertThat(all.value())
        .isNotNaN()
        .isCloseTo(
            score(each.scorer(), output.indexSelect(0, copies), labels.indexSelect(0, copies)),
            within(1e-12));
  }

  @Test
  void groupsCountByTheWeightOfTheirRows() {
    Tensor output = outputs(1);
    Tensor grouped = Tensor.stack(List.of(labels(2), labels(5)), 1);
    Tensor carrying = Tensor.cat(List.of(grouped.to(DType.FLOAT64), weights.unsqueeze(1)), 1);
    assertThat(score(Metrics.groupAuc().weighted(), output, carrying))
        .isNotNaN()
        .isCloseTo(
            score(
                Metrics.groupAuc(), output.indexSelect(0, copies), grouped.indexSelect(0, copies)),
            within(1e-12));
  }

  @Test
  void aLabelWithNoOutputIsAMissAndNoPartOfTheLogLoss() {
    Tensor output = Tensor.of(new float[] {2, 0, 0, 0, 2, 0, 1, 0, 0}, 3, 3);
    Tensor labels = Tensor.of(new long[] {0, 1, Labels.UNSEEN});
    assertThat(score(Metrics.accuracy(), output, labels)).isEqualTo(2.0 / 3);
    assertThat(score(Metrics.topK(5), output, labels)).isEqualTo(2.0 / 3);
    assertThat(score(Metrics.precision(), output, labels)).isEqualTo((0.5 + 1 + 0) / 3);
    assertThat(score(Metrics.recall(), output, labels)).isEqualTo(2.0 / 3);
    assertThat(score(Metrics.logLoss(), output, labels))
        .isCloseTo(Math.log1p(2 * Math.exp(-2)), within(1e-12));
  }

  @Test
  void weightsThatAreNegativeOrTooFewAreRefused() {
    assertThatThrownBy(() -> Losses.mse().apply(outputs(1), labels(0), weights.neg()))
        .hasMessageContaining("a row's weight must be 0 or more");
    assertThatThrownBy(() -> Metrics.mae().newState().add(outputs(1), labels(0), Tensor.ones(3)))
        .hasMessage("3 weights do not fit an output of shape [40, 1]");
  }
}
