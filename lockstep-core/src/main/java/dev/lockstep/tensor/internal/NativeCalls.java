package dev.lockstep.tensor.internal;

import dev.lockstep.LockstepException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.pytorch.IValue;
import org.bytedeco.pytorch.IValueVector;

/** What every call of the binding needs: its mode and errors, and the results that it leaves. */
public final class NativeCalls {
  private static final Pattern TRACE = Pattern.compile("\n(Exception raised from |frame #0: )");

  private NativeCalls() {}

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
