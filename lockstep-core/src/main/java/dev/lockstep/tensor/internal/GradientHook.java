package dev.lockstep.tensor.internal;

import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.function.Consumer;
import org.bytedeco.pytorch.TensorBase;
import org.bytedeco.pytorch.VoidTensorHook;
import org.jspecify.annotations.Nullable;

/**
 * Sees a tensor's gradient as soon as backward has it, on the thread that runs backward. It must
 * stay open while any graph that it is attached to may still be differentiated.
 */
public final class GradientHook implements AutoCloseable {
  private static final ThreadLocal<@Nullable Throwable> THROWN = new ThreadLocal<>();

  private final VoidTensorHook callback;
  private @Nullable Tensor attached;
  private int position;

  /** {@code action} runs in a scope of its own, which holds the gradient. */
  public GradientHook(Consumer<Tensor> action) {
    callback =
        new VoidTensorHook() {
          @Override
          public void call(TensorBase gradient) {
            var handle = new org.bytedeco.pytorch.Tensor((org.bytedeco.javacpp.Pointer) gradient);
            // The argument is a copy that we own.
            try (gradient;
                Scope scope = Scope.open()) {
              if (THROWN.get() == null && handle.defined()) {
                action.accept(Handles.wrap(handle));
              }
            } catch (RuntimeException | Error e) {
              // Thrown through libtorch, it would come out as a RuntimeException with only its
              // text.
              THROWN.set(e);
            }
          }
        };
  }

  /** Attaches to a tensor, unless it is the last one that this hook was attached to. */
  public void attach(Tensor tensor) {
    if (!tensor.equals(attached)) {
      position = Handles.of(tensor).register_hook(callback);
      attached = tensor;
    }
  }

  /** Detaches from {@code tensor}, which outlives this hook, if it is attached to that. */
  public void detach(Tensor tensor) {
    if (tensor.equals(attached)) {
      Handles.of(tensor).remove_hook(position);
      attached = null;
    }
  }

  /** Call after backward: throws what an action on this thread threw. */
  public static void rethrow() {
    Throwable first = THROWN.get();
    THROWN.set(null);
    if (first instanceof Error error) {
      throw error;
    } else if (first instanceof RuntimeException exception) {
      throw exception;
    }
  }

  @Override
  public void close() {
    callback.close();
  }
}
