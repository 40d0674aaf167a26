package dev.lockstep.tensor.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.tensor.internal.loading.Libtorch;
import java.util.function.Consumer;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.bytedeco.pytorch.TensorBase;
import org.bytedeco.pytorch.VoidTensorHook;
import org.jspecify.annotations.Nullable;

/**
 * PyTorch's {@code register_hook}. Sees a tensor's gradient as soon as backward has it, on the
 * thread that runs backward. It must stay open while any graph that it is attached to may still be
 * differentiated.
 */
public final class GradientHook<T extends NativeTensor> implements AutoCloseable {

  private final VoidTensorHook callback;
  private @Nullable T attached;

  /** Any tensor that it has been attached to, freed or not, which makes the gradient's. */
  private @Nullable T maker;

  private int position;

  /** {@code action} runs in a scope of its own, which holds the gradient. */
  public GradientHook(Consumer<T> action) {
    Libtorch.load();
    callback =
        new VoidTensorHook() {
          @Override
          public void call(TensorBase gradient) {
            var handle = new org.bytedeco.pytorch.Tensor((org.bytedeco.javacpp.Pointer) gradient);
            // The argument is a copy that we own.
            try (gradient;
                TensorArena scope = TensorArena.open()) {
              if (ThreadContext.current().hookFailure == null && handle.defined()) {
                action.accept(wrap(handle));
              }
            } catch (RuntimeException | Error e) {
              // Thrown through libtorch, it would come out as a RuntimeException with only its
              // text.
              ThreadContext.current().hookFailure = e;
            }
          }
        };
  }

  /** Attaches to a tensor, unless it is the last one that this hook was attached to. */
  public void attach(T tensor) {
    if (!tensor.equals(attached)) {
      position = NativeCalls.checked(() -> Handles.of(tensor).register_hook(callback));
      attached = tensor;
      maker = tensor;
    }
  }

  /** Detaches from {@code tensor}, which outlives this hook, if it is attached to that. */
  public void detach(T tensor) {
    if (tensor.equals(attached)) {
      Handles.of(tensor).remove_hook(position);
      attached = null;
    }
  }

  /** Call after backward: throws what an action on this thread threw. */
  public static void rethrow() {
    ThreadContext context = ThreadContext.current();
    Throwable first = context.hookFailure;
    context.hookFailure = null;
    if (first != null) {
      throw ExceptionUtils.asRuntimeException(first);
    }
  }

  @Override
  public void close() {
    callback.close();
  }

  @SuppressWarnings("unchecked") // A tensor makes others of its own class.
  private T wrap(org.bytedeco.pytorch.Tensor handle) {
    return (T) requireNonNull(maker).another.apply(handle);
  }
}
