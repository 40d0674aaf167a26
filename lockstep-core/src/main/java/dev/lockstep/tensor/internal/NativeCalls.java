package dev.lockstep.tensor.internal;

import dev.lockstep.LockstepException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.pytorch.IValue;
import org.bytedeco.pytorch.IValueVector;
import org.bytedeco.pytorch.global.torch;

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

  /** As {@link #checked}, for a call with no result. */
  public static void run(Runnable call) {
    checked(
        () -> {
          call.run();
          return true;
        });
  }

  /**
   * Lends {@code tensors} what an operator or a script returned, with lists and tuples flattened,
   * and numbers as scalar tensors.
   */
  public static void visit(IValue result, Consumer<org.bytedeco.pytorch.Tensor> tensors) {
    if (result.isTensor()) {
      var tensor = result.toTensor();
      if (tensor.defined()) {
        tensors.accept(tensor);
      }
    } else if (result.isList()) {
      try (var list = result.toList();
          IValueVector elements = list.vec()) {
        for (long i = 0, count = elements.size(); i < count; i++) {
          visit(elements.get(i), tensors);
        }
      }
    } else if (result.isTuple()) {
      try (var tuple = result.toTuple()) {
        for (long i = 0, count = tuple.size(); i < count; i++) {
          visit(tuple.elements().get(i), tensors);
        }
      }
    } else if (result.isInt() || result.isDouble() || result.isBool()) {
      try (var number = result.toScalar();
          var tensor = torch.scalar_to_tensor(number)) {
        tensors.accept(tensor);
      }
    } else if (!result.isNone()) {
      throw new LockstepException("the operator returns neither tensors nor numbers");
    }
  }
}
