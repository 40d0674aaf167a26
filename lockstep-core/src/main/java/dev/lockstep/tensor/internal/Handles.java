package dev.lockstep.tensor.internal;

import dev.lockstep.LockstepException;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.pytorch.IValue;
import org.bytedeco.pytorch.IValueVector;

/** Gives the code that calls the binding the native objects behind a tensor, and frees them. */
public final class Handles {
  private static final Pattern TRACE = Pattern.compile("\n(Exception raised from |frame #0: )");

  private Handles() {}

  /** Borrowed: it dies when the tensor is closed. */
  public static org.bytedeco.pytorch.Tensor of(NativeTensor tensor) {
    if (isFreed(tensor)) {
      throw new IllegalStateException(
          "this tensor was freed, by close() or at the end of its step or scope; call keep() on a tensor that must live longer");
    }
    return tensor.handle;
  }

  /** As {@link #of}, for the dispatcher and the interpreter. */
  public static IValue boxed(NativeTensor tensor) {
    var alive = of(tensor);
    IValue value = tensor.boxed;
    if (value != null) {
      return value;
    }
    synchronized (tensor) {
      value = tensor.boxed;
      if (value == null) {
        value = kept(new IValue(alive));
        tensor.boxed = value;
      }
      return value;
    }
  }

  /** Where a tensor's elements are. Reading a GPU's from here would crash the JVM. */
  public static Pointer memoryOf(NativeTensor tensor) {
    if (Gpus.holds(tensor)) {
      throw new IllegalArgumentException(tensor + " is on a GPU");
    }
    return of(tensor).data_ptr();
  }

  /** The bytes of some memory from {@code start} up to {@code end}, fewer than 2 GiB. */
  public static ByteBuffer bytes(Pointer memory, long start, long end) {
    return new BytePointer(memory).capacity(end).position(start).asByteBuffer().slice();
  }

  /** Counts the writes to a tensor and its views, on the host. */
  public static long versionOf(NativeTensor tensor) {
    return of(tensor)._version();
  }

  /** False proves that no autograd graph has this leaf, since a graph holds its leaves. */
  public static boolean isHeldElsewhere(NativeTensor tensor) {
    return of(tensor).use_count() > (tensor.boxed == null ? 1 : 2);
  }

  public static boolean isFreed(NativeTensor tensor) {
    return tensor.handle.isNull();
  }

  /** Freeing twice is harmless. */
  public static void free(NativeTensor tensor) {
    tensor.owner = null;
    if (tensor.unscoped != null) {
      UnscopedMemory.remove(tensor.unscoped);
    }
    tensor.handle.deallocate();
    IValue value = tensor.boxed;
    if (value != null) {
      tensor.boxed = null;
      value.deallocate();
    }
  }

  /** Has an object of the binding outlive any of JavaCPP's own scopes that is open. */
  public static <P extends Pointer> P kept(P pointer) {
    pointer.retainReference();
    return pointer;
  }

  /**
   * Runs a call of the binding in this thread's gradient mode, and drops the C++ stack trace from
   * its error.
   */
  public static <T> T checked(Supplier<T> call) {
    try {
      return GradientMode.applyTo(call);
    } catch (RuntimeException e) {
      if (e.getClass() != RuntimeException.class) {
        throw e;
      }
      throw new LockstepException(TRACE.split(String.valueOf(e.getMessage()), 2)[0].strip());
    }
  }

  /**
   * Visits what an operator or a script returned, with lists and tuples flattened. The tensors are
   * borrowed, and the numbers are {@code Long}s, {@code Double}s or {@code Boolean}s.
   */
  public static void visit(
      IValue result, Consumer<org.bytedeco.pytorch.Tensor> tensors, Consumer<Object> numbers) {
    if (result.isTensor()) {
      var tensor = result.toTensor();
      if (tensor.defined()) {
        tensors.accept(tensor);
      }
    } else if (result.isList()) {
      try (var list = result.toList();
          IValueVector elements = list.vec()) {
        for (long i = 0, count = elements.size(); i < count; i++) {
          visit(elements.get(i), tensors, numbers);
        }
      }
    } else if (result.isTuple()) {
      try (var tuple = result.toTuple()) {
        for (long i = 0, count = tuple.size(); i < count; i++) {
          visit(tuple.elements().get(i), tensors, numbers);
        }
      }
    } else if (result.isInt()) {
      numbers.accept(result.toInt());
    } else if (result.isDouble()) {
      numbers.accept(result.toDouble());
    } else if (result.isBool()) {
      numbers.accept(result.toBool());
    } else if (!result.isNone()) {
      throw new LockstepException("the operator returns neither tensors nor numbers");
    }
  }
}
