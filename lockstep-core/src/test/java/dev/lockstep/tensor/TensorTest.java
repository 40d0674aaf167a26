package dev.lockstep.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;

import dev.lockstep.LockstepException;
import dev.lockstep.Reference;
import dev.lockstep.tensor.internal.GradientHook;
import dev.lockstep.tensor.internal.loading.CudaDriver;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.tensor.internal.ops.ManualGradients;
import dev.lockstep.tensor.internal.ops.TensorBytes;
import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TensorTest {
  private static Tensor matrix() {
    return Tensor.of(new float[] {1, 2, 3, 4}, 2, 2);
  }

  @Test
  void aLargeTensorAsksForHugePages() throws IOException {
    assumeThat(Path.of("/sys/kernel/mm/transparent_hugepage")).exists();
    try (Tensor large = Tensor.empty(DType.UINT8, 8 << 20)) {
      long middle = TensorBytes.address(large) + (4 << 20);
      Pattern mapping = Pattern.compile("(?ms)^(\\p{XDigit}+)-(\\p{XDigit}+) .*?^VmFlags:(.*?)$");
      assertThat(mapping.matcher(Files.readString(Path.of("/proc/self/smaps"))).results())
          .filteredOn(
              each ->
                  Long.parseUnsignedLong(each.group(1), 16) <= middle
                      && middle < Long.parseUnsignedLong(each.group(2), 16))
          .singleElement()
          .matches(each -> each.group(3).contains(" hg"));
    }
  }

  @Test
  void aFreedTensorThrowsAndItsViewLivesOn() {
    Tensor base;
    Tensor view;
    try (Scope scope = Scope.open()) {
      base = matrix();
      view = scope.escape(base.select(1, 1));
    }
    assertThat(view.toFloatArray()).containsExactly(2, 4);
    assertThatThrownBy(base::sum)
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("freed");
    assertThatThrownBy(() -> view.add(base)).hasMessageContaining("freed");
    assertThatThrownBy(() -> Tensor.cat(List.of(view, base), 0)).hasMessageContaining("freed");
    base.close();
  }

  @Test
  void viewsOfALargeTensorThatAreClosedAtOnceDoNotEachStartACollection() {
    Tensor table;
    try (Scope scope = Scope.open()) {
      // Nothing touches this gigabyte, so it takes no memory.
      table = Tensor.empty(DType.FLOAT32, 1 << 10, 1 << 18).keep();
    }
    long before = collections();
    try (table) {
      for (int row = 0; row < 100; row++) {
        table.select(0, row).close();
      }
    }
    assertThat(collections() - before).isLessThan(50);
  }

  private static long collections() {
    return ManagementFactory.getGarbageCollectorMXBeans().stream()
        .mapToLong(GarbageCollectorMXBean::getCollectionCount)
        .sum();
  }

  @Test
  void anEscapedTensorDiesWithTheOuterScopeAndAKeptOneDoesNot() {
    Tensor escaped;
    Tensor kept;
    try (Scope outer = Scope.open()) {
      try (Scope inner = Scope.open()) {
        escaped = inner.escape(matrix());
        kept = matrix().keep();
      }
      assertThat(escaped.sum().item()).isEqualTo(10);
    }
    assertThat(escaped).hasToString("Tensor(freed)");
    assertThat(kept).hasToString("Tensor(FLOAT32, [2, 2])");
  }

  @Test
  void anyOperatorIsCalledByNameWithItsDefaults() {
    assertThat(Tensor.call("cumprod", matrix(), 1).get(0).toFloatArray())
        .containsExactly(1, 2, 3, 12);
    assertThat(Tensor.call("sort", matrix(), -1, true).get(1).toLongArray())
        .containsExactly(1, 0, 1, 0);
    assertThat(Tensor.call("equal", matrix(), matrix()).get(0).item()).isEqualTo(1);
    assertThat(
            Tensor.call("index.Tensor", matrix(), Arrays.asList(null, Tensor.of(new long[] {1})))
                .get(0)
                .toFloatArray())
        .containsExactly(2, 4);
    Tensor out = Tensor.zeros(2);
    assertThat(Tensor.call("sum.IntList_out", matrix(), 0, false, null, out)).containsExactly(out);
    assertThat(out.toFloatArray()).containsExactly(4, 6);
  }

  @Test
  void aWrongCallSaysWhatIsRight() {
    assertThatThrownBy(() -> Tensor.call("cumprd", matrix())).hasMessageContaining("aten::cumprod");
    assertThatThrownBy(() -> Tensor.call("xlogy", matrix())).hasMessageContaining("xlogy.Tensor");
    assertThatThrownBy(() -> Tensor.call("cumprod", matrix()))
        .hasMessageContaining("\"dim\" is missing");
    assertThatThrownBy(() -> Tensor.call("cumprod", matrix(), 0.5))
        .hasMessageContaining("\"dim\" takes int");
    assertThatThrownBy(() -> matrix().matmul(Tensor.ones(3, 3)))
        .hasMessage("mat1 and mat2 shapes cannot be multiplied (2x2 and 3x3)");
    assertThatThrownBy(() -> Tensor.of(new float[3], 2, 2))
        .hasMessageContaining("3 values do not fill");
    assertThatThrownBy(() -> Tensor.empty(DType.FLOAT32, 1L << 50))
        .isInstanceOf(LockstepException.class);
  }

  /** The operators' names are strings, which only running them checks. */
  @Test
  void everyMethodReachesItsOperator() throws ReflectiveOperationException {
    Set<String> ownArguments =
        Set.of(
            "call",
            "of",
            "ofBytes",
            "einsum",
            "where",
            "indexSelect",
            "gather",
            "maskedSelect",
            "maskedFill",
            "oneHot",
            "dot",
            "item",
            "close",
            "randint");
    Map<Class<?>, Supplier<Object>> samples =
        Map.of(
            Tensor.class,
            TensorTest::matrix,
            int.class,
            () -> 1,
            long.class,
            () -> 1L,
            double.class,
            () -> 2.0,
            long[].class,
            () -> new long[] {2, 2},
            int[].class,
            () -> new int[] {1, 0},
            DType.class,
            () -> DType.INT64,
            String.class,
            () -> "cpu",
            boolean.class,
            () -> true,
            List.class,
            () -> List.of(matrix()));
    int called = 0;
    for (Method method : Tensor.class.getDeclaredMethods()) {
      if (Modifier.isPublic(method.getModifiers()) && !ownArguments.contains(method.getName())) {
        Object result =
            method.invoke(
                matrix(),
                Arrays.stream(method.getParameterTypes())
                    .map(type -> samples.get(type).get())
                    .toArray());
        assertThat(result != null || method.getReturnType() == void.class)
            .as(method.toString())
            .isTrue();
        called++;
      }
    }
    assertThat(called).isGreaterThan(100);
  }

  @Test
  void anOperatorsNumbersComeBackAsScalarsOfTheirOwnType() {
    Tensor count = Tensor.call("item", Tensor.of(new long[] {Long.MAX_VALUE})).get(0);
    assertThat(count.toLongArray()).containsExactly(Long.MAX_VALUE);
    assertThat(Tensor.call("item", Tensor.of(new double[] {0.1})).get(0).item()).isEqualTo(0.1);
    assertThat(Tensor.call("equal", matrix(), matrix()).get(0)).hasToString("Tensor(BOOL, [])");
  }

  @Test
  void aTensorMovesOnlyToADeviceThatThereIs() {
    Tensor values = matrix();
    assertThat(values.to("cpu", false)).isSameAs(values);
    assertThatThrownBy(() -> values.to("gpu", false))
        .hasMessage("a device is cpu, or cuda:0 and so on, not \"gpu\"");
    if (!CudaDriver.survey().obstacle().isEmpty()) {
      assertThatThrownBy(() -> values.to("cuda:0", true))
          .hasMessageStartingWith("no GPU can be used: ");
    }
  }

  @Test
  void aHookSeesTheGradientAndItsErrorReachesTheCaller() {
    Tensor x = matrix().requireGrad();
    try (GradientHook<Tensor> hook =
        new GradientHook<>(
            gradient -> {
              throw new ArithmeticException("saw " + gradient.sum().item());
            })) {
      hook.attach(x);
      assertThatThrownBy(() -> Autograd.gradients(x.mul(2).sum(), List.of(x)))
          .isInstanceOf(ArithmeticException.class)
          .hasMessage("saw 8.0");
      hook.detach(x);
    }
    assertThat(Autograd.gradients(x.sum(), List.of(x)).get(0)).isPresent();
  }

  @Test
  void indexingOperationsPickTheRightElements() {
    Tensor mask = matrix().gt(2);
    Tensor index = Tensor.of(new long[] {1, 0});
    assertThat(Tensor.where(mask, matrix(), matrix().neg()).toFloatArray())
        .containsExactly(-1, -2, 3, 4);
    assertThat(matrix().maskedSelect(mask).toFloatArray()).containsExactly(3, 4);
    assertThat(matrix().maskedFill(mask, 0).toFloatArray()).containsExactly(1, 2, 0, 0);
    assertThat(matrix().indexSelect(0, index).toFloatArray()).containsExactly(3, 4, 1, 2);
    assertThat(matrix().gather(1, index.unsqueeze(1)).toFloatArray()).containsExactly(2, 3);
    assertThat(index.oneHot(2).toLongArray()).containsExactly(0, 1, 1, 0);
    assertThat(Tensor.einsum("ij,jk->ik", matrix(), matrix()).toFloatArray())
        .containsExactly(7, 10, 15, 22);
    assertThat(Tensor.randint(3, 5, 50).toLongArray()).containsOnly(3, 4);
    assertThat(index.add(1).dtype()).isEqualTo(DType.INT64);
  }

  @Test
  void smallBatchedProductsHaveLibtorchsValuesAndFirstAndSecondGradients() {
    Tensor x = Tensor.randn(3, 5, 4, 6).requireGrad();
    Tensor y = Tensor.randn(3, 4, 5, 2).requireGrad();
    Function<BinaryOperator<Tensor>, List<Tensor>> results =
        product -> {
          Tensor heads = x.transpose(1, 2);
          Tensor scores = product.apply(heads, heads.transpose(2, 3)).mulInPlace(0.3).tanh();
          Tensor out = product.apply(product.apply(scores, y).transpose(2, 3), heads.detach());
          List<Tensor> all = new ArrayList<>(List.of(out));
          Autograd.gradients(out.square().mean(), List.of(x, y), Autograd.Graph.RETAIN)
              .forEach(each -> all.add(each.orElseThrow()));
          Tensor penalty =
              Autograd.gradients(out.mean(), List.of(x), Autograd.Graph.EXTEND)
                  .get(0)
                  .orElseThrow()
                  .square()
                  .sum();
          Autograd.gradients(penalty, List.of(x, y)).forEach(each -> all.add(each.orElseThrow()));
          return all;
        };
    List<Tensor> expected = results.apply((a, b) -> Tensor.call("matmul", a, b).get(0));
    try (ManualGradients manual = ManualGradients.open(true)) {
      assertThat(BatchProduct.suits(x, x.transpose(2, 3))).isEqualTo(Libtorch.mkl().isPresent());
      List<Tensor> actual = results.apply(Tensor::matmul);
      IntStream.range(0, expected.size())
          .forEach(i -> Reference.assertClose("result " + i, actual.get(i), expected.get(i)));
    }
  }

  @Test
  void gradientsCanBeDifferentiatedAgain() {
    Tensor x = Tensor.scalar(3).requireGrad();
    Tensor unused = Tensor.scalar(1).requireGrad();
    List<Optional<Tensor>> first =
        Autograd.gradients(x.pow(3), List.of(x, unused), Autograd.Graph.EXTEND);
    assertThat(first.get(1)).isEmpty();
    assertThat(
            Autograd.gradients(first.get(0).orElseThrow(), List.of(x)).get(0).orElseThrow().item())
        .isEqualTo(18);
    assertThat(Autograd.withoutGradients(() -> x.mul(2)).requiresGrad()).isFalse();
  }
}
