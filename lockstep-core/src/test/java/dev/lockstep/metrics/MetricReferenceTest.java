package dev.lockstep.metrics;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.Reference;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MetricReferenceTest {
  private static final List<Metric> ALL =
      List.of(
          Metrics.accuracy(),
          Metrics.topK(2),
          Metrics.precision(),
          Metrics.recall(),
          Metrics.f1(),
          Metrics.auc(),
          Metrics.averagePrecision(),
          Metrics.logLoss(),
          Metrics.mae(),
          Metrics.mse(),
          Metrics.rmse(),
          Metrics.groupAuc());

  private static double score(Metric metric, Tensor output, Tensor labels) {
    Metric.State state = metric.newState();
    state.add(output, labels);
    return state.value();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"one_logit_with_ties", "two_logits", "four_classes", "regression", "grouped"})
  void mergedStatesGiveScikitLearnsValues(String name) {
    Tensors data = Reference.tensors("metric/" + name);
    for (var expected : Reference.numbers("metric/" + name).properties()) {
      Metric metric =
          ALL.stream()
              .filter(each -> each.name().equals(expected.getKey()))
              .findFirst()
              .orElseThrow();
      Metric.State total = metric.newState();
      for (int[] part : new int[][] {{0, 1}, {1, 40}, {41, 19}}) {
        Metric.State state = metric.newState();
        state.add(
            data.get("output").narrow(0, part[0], part[1]),
            data.get("labels").narrow(0, part[0], part[1]));
        total.merge(state.snapshot());
        total.merge(metric.newState().snapshot());
      }
      assertThat(total.value())
          .as(metric.name())
          .isCloseTo(expected.getValue().asDouble(), within(1e-6));
    }
  }

  @Test
  void ignoredLabelsOfASequenceCountForNothing() {
    Tensor logits = Tensor.of(new float[] {9, 0, 0, 0, 9, 9}, 1, 2, 3);
    assertThat(score(Metrics.accuracy(), logits, Tensor.of(new long[] {0, -100, 0}, 1, 3)))
        .isEqualTo(0.5);
    assertThat(score(Metrics.accuracy().ignoring(0), logits, Tensor.of(new long[] {1, 1, 0}, 1, 3)))
        .isEqualTo(0.5);
  }

  @Test
  void anUndefinedScoreIsNaN() {
    assertThat(score(Metrics.auc(), Tensor.of(new float[] {1, 2}), Tensor.of(new long[] {1, 1})))
        .isNaN();
    assertThat(Metrics.accuracy().newState().value()).isNaN();
  }

  @Test
  void aUsersOwnMetricIsAMeanOverAllRows() {
    Metric bias = Metrics.mean("bias", false, Tensor::sub);
    assertThat(score(bias, Tensor.of(new float[] {3, 5}), Tensor.of(new float[] {1, 1})))
        .isEqualTo(3);
  }
}
