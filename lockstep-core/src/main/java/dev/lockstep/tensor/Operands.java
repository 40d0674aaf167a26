package dev.lockstep.tensor;

import dev.lockstep.tensor.internal.Gpus;
import java.util.Arrays;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Brings an operation's tensors to one place, so that a model may mix its weights on a GPU with
 * constants, ids and labels on the host.
 */
final class Operands {
  private Operands() {}

  /** That of the tensor which is written, if any is, or else of the first that is on a GPU. */
  static int placeOf(@Nullable Object[] values, int written) {
    Stream<Tensor> deciding =
        written >= 0 && written < values.length
            ? tensorsIn(values[written]).limit(1)
            : Arrays.stream(values).flatMap(Operands::tensorsIn);
    return deciding.filter(Gpus::holds).findFirst().map(Gpus::of).orElse(Gpus.HOST);
  }

  /** The copies are in the current scope. */
  static @Nullable Object[] sentTo(int place, @Nullable Object[] values) {
    @Nullable Object[] sent = new Object[values.length];
    Arrays.setAll(sent, i -> sentTo(place, values[i]));
    return sent;
  }

  /** See {@link Tensor#to(String, boolean)}. */
  static Tensor moved(Tensor tensor, int place, boolean nonBlocking) {
    int from = Gpus.of(tensor);
    if (from == place) {
      return tensor;
    }
    Gpus.start();
    boolean pinned =
        nonBlocking && from == Gpus.HOST && !tensor.requiresGrad() && !tensor.isSparse();
    try (Scope scope = Scope.open()) {
      Tensor source = pinned ? Operator.first("pin_memory", tensor.contiguous()) : tensor;
      return scope.escape(
          Operator.first("_to_copy", source, null, null, Gpus.name(place), null, pinned));
    }
  }

  static Tensor combine(
      Tensor first, Tensor second, BinaryOperator<org.bytedeco.pytorch.Tensor> operation) {
    if (Gpus.of(first) == Gpus.of(second)) {
      return Tensor.result(() -> operation.apply(first.handle(), second.handle()));
    }
    int place = Gpus.of(Gpus.holds(first) ? first : second);
    try (Scope scope = Scope.open()) {
      return scope.escape(
          combine(moved(first, place, true), moved(second, place, true), operation));
    }
  }

  private static @Nullable Object sentTo(int place, @Nullable Object value) {
    if (value instanceof Tensor tensor) {
      return moved(tensor, place, true);
    } else if (value instanceof List<?> list) {
      return sentTo(place, list.toArray());
    }
    return value instanceof Object[] array ? sentTo(place, array) : value;
  }

  private static Stream<Tensor> tensorsIn(@Nullable Object value) {
    Stream<?> all =
        value instanceof List<?> list
            ? list.stream()
            : value instanceof Object[] array ? Arrays.stream(array) : Stream.of(value);
    return all.filter(Tensor.class::isInstance).map(Tensor.class::cast);
  }
}
