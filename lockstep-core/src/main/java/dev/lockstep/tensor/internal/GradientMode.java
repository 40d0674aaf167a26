package dev.lockstep.tensor.internal;

import static java.util.Objects.requireNonNull;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.Supplier;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.bytedeco.pytorch.Func;
import org.bytedeco.pytorch.GradMode;

/**
 * Whether the calling Java thread records its operations for autograd.
 *
 * <p>libtorch keeps that per native thread, and virtual threads take turns on those whenever they
 * block. So a virtual thread's mode is kept here, and libtorch has it for one call at a time.
 */
public final class GradientMode {
  private static final MethodHandle IS_VIRTUAL = findIsVirtual();

  /** Loaded only once libtorch is. A virtual thread stays on its carrier below a native frame. */
  private static final class NativeFrame {

    static final Func CALLBACK =
        NativeCalls.kept(
            new Func() {
              @Override
              public void call() {
                requireNonNull(ThreadContext.current().pinnedCall).run();
              }
            });

    /** The same function pointer, which is called through native code. */
    static final Func ENTRY = new Func(CALLBACK);
  }

  private GradientMode() {}

  /** libtorch's own counts on any thread, since a backward pass turns it off around its hooks. */
  public static boolean isOn() {
    return !isOffInJava() && GradMode.is_enabled();
  }

  /** Runs {@code work}, which may block, without recording. */
  public static <T> T off(Supplier<T> work) {
    if (!isVirtual()) {
      return nativelyOff(work);
    }
    ThreadContext context = ThreadContext.current();
    boolean before = context.gradientsOff;
    context.gradientsOff = true;
    try {
      return work.get();
    } finally {
      context.gradientsOff = before;
    }
  }

  /** Runs one call of the binding in the calling thread's mode. */
  static <T> T applyTo(Supplier<T> call) {
    return isOffInJava() ? pinned(() -> nativelyOff(call)) : call.get();
  }

  private static boolean isOffInJava() {
    return isVirtual() && ThreadContext.current().gradientsOff;
  }

  private static <T> T nativelyOff(Supplier<T> work) {
    boolean enabled = GradMode.is_enabled();
    GradMode.set_enabled(false);
    try {
      return work.get();
    } finally {
      GradMode.set_enabled(enabled);
    }
  }

  /** Even a short call can block, on one of the binding's locks. */
  private static <T> T pinned(Supplier<T> call) {
    FutureTask<T> task = new FutureTask<>(call::get);
    ThreadContext.current().pinnedCall = task;
    NativeFrame.ENTRY.call();
    ThreadContext.current().pinnedCall = null;
    try {
      return task.get();
    } catch (ExecutionException e) {
      throw ExceptionUtils.asRuntimeException(requireNonNull(e.getCause()));
    } catch (InterruptedException e) {
      throw new IllegalStateException("a finished task does not wait", e);
    }
  }

  private static boolean isVirtual() {
    try {
      return (boolean) IS_VIRTUAL.invokeExact(Thread.currentThread());
    } catch (Throwable e) {
      throw ExceptionUtils.asRuntimeException(e);
    }
  }

  private static MethodHandle findIsVirtual() {
    try {
      return MethodHandles.publicLookup()
          .findVirtual(Thread.class, "isVirtual", MethodType.methodType(boolean.class));
    } catch (ReflectiveOperationException onJava17) {
      return MethodHandles.dropArguments(
          MethodHandles.constant(boolean.class, false), 0, Thread.class);
    }
  }
}
