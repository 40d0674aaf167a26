package dev.lockstep.tensor;

import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.NativeCalls;
import dev.lockstep.tensor.internal.OperatorSchema;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.bytedeco.pytorch.IValueVector;
import org.jspecify.annotations.Nullable;

/** Calls libtorch's operators by name, through its dispatcher. */
final class Operator {
  private Operator() {}

  /** Calls an operator and returns its results, lists flattened and numbers as scalar tensors. */
  static List<Tensor> all(String name, @Nullable Object... values) {
    OperatorSchema operator = OperatorSchema.named(name);
    try (IValueVector stack = invoke(operator, values)) {
      if (operator.written >= 0 && values[operator.written] instanceof Tensor itself) {
        return List.of(itself);
      }
      List<Tensor> results = new ArrayList<>();
      for (long i = 0, count = stack.size(); i < count; i++) {
        NativeCalls.visit(stack.get(i), tensor -> results.add(Tensor.borrowed(tensor)));
      }
      return results;
    }
  }

  /** Calls an operator whose first result is a tensor. */
  static Tensor first(String name, @Nullable Object... values) {
    try (IValueVector stack = invoke(OperatorSchema.named(name), values)) {
      return Tensor.borrowed(stack.get(0).toTensor());
    }
  }

  /** Calls an operator for its effect. */
  static void run(String name, @Nullable Object... values) {
    invoke(OperatorSchema.named(name), values).close();
  }

  private static IValueVector invoke(OperatorSchema operator, @Nullable Object[] values) {
    if (!Gpus.inUse() || operator.crossesPlaces) {
      return invoke(operator, values, Gpus.HOST);
    }
    int place = Operands.placeOf(values, operator.target);
    try (Scope scope = Scope.open()) {
      return invoke(operator, Operands.sentTo(place, values), place);
    }
  }

  private static IValueVector invoke(
      OperatorSchema operator, @Nullable Object[] values, int place) {
    @Nullable Object[] coded = new Object[values.length];
    Arrays.setAll(coded, i -> values[i] instanceof DType type ? (Object) type.code : values[i]);
    return NativeCalls.checked(
        () -> {
          IValueVector stack = operator.stackOf(coded, place);
          try {
            return operator.call(stack);
          } catch (RuntimeException e) {
            stack.close();
            throw e;
          }
        });
  }
}
