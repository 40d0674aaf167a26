package dev.lockstep.nn;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.lockstep.BadInputException;
import dev.lockstep.Reference;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

class LossReferenceTest {
  @TestFactory
  Stream<DynamicTest> everyLossHasPyTorchsValueAndGradient() {
    CrossEntropy weighted = Losses.crossEntropy().classWeights(0.5, 2, 1.5);
    return Map.<String, LossFunction>of(
            "cross_entropy", Losses.crossEntropy(),
            "weighted", weighted.ignoring(1),
            "smoothed", weighted.labelSmoothing(0.1),
            "sequence", Losses.crossEntropy(),
            "probabilities", weighted,
            "binary", Losses.binaryCrossEntropy(),
            "binary_weighted", Losses.binaryCrossEntropy(2.5),
            "mse", Losses.mse(),
            "l1", Losses.l1(),
            "huber", Losses.huber(0.7))
        .entrySet()
        .stream()
        .map(
            each ->
                dynamicTest(
                    each.getKey(),
                    () -> {
                      try (Scope scope = Scope.open()) {
                        Tensors expected = Reference.tensors("loss/" + each.getKey());
                        Tensor output = expected.get("output").requireGrad();
                        Tensor value =
                            each.getValue().apply(output, expected.get("labels")).value();
                        Reference.assertClose("value", value, expected.get("value"));
                        Reference.assertClose(
                            "gradient",
                            Autograd.gradients(value, List.of(output)).get(0).orElseThrow(),
                            expected.get("gradient"));
                      }
                    }));
  }

  @Test
  void aColumnOfOutputsIsNotBroadcastAgainstARowOfLabels() {
    Tensor values = Tensor.of(new float[] {1, 2, 3});
    assertThat(Losses.mse().apply(values.unsqueeze(1), values).value().item()).isZero();
    assertThatThrownBy(() -> Losses.mse().apply(Tensor.zeros(3, 3), values))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("[3, 3]", "[3]");
  }

  @Test
  void labelsThatAreNoClassAreNamed() {
    assertThatThrownBy(
            () -> Losses.crossEntropy().apply(Tensor.zeros(1, 3), Tensor.of(new long[] {3})))
        .hasMessageContaining("label 3 is out of range");
    assertThatThrownBy(
            () -> Losses.crossEntropy().apply(Tensor.zeros(1, 3), Tensor.of(new float[] {1.5f})))
        .hasMessageContaining("1.5 is not a class");
    assertThatThrownBy(
            () -> Losses.binaryCrossEntropy().apply(Tensor.zeros(1), Tensor.of(new long[] {-1})))
        .hasMessageContaining("-1.0 is out of range");
  }
}
