package dev.lockstep.tensor.internal;

import java.util.function.Supplier;
import org.bytedeco.pytorch.IValueVector;
import org.jspecify.annotations.Nullable;

/**
 * An in-place or {@code out} operator with its arguments, on the host, to be run again and again. A
 * run converts nothing and makes no handle. It keeps its tensors' memory alive until it is closed.
 */
public final class BoundCall implements Runnable, AutoCloseable {
  private final IValueVector arguments;
  private final IValueVector stack;
  private final Supplier<IValueVector> call;

  /** Takes what {@code Tensor.call} does, but for a {@code DType} or a default generator. */
  public BoundCall(String operator, @Nullable Object... values) {
    OperatorSchema schema = OperatorSchema.named(operator);
    arguments = NativeCalls.kept(schema.stackOf(values, Gpus.HOST));
    stack = NativeCalls.kept(new IValueVector());
    call = () -> schema.call(stack.put(arguments));
  }

  @Override
  public void run() {
    NativeCalls.checked(call);
  }

  @Override
  public void close() {
    stack.deallocate();
    arguments.deallocate();
  }
}
