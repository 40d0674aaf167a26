package dev.lockstep.tensor;

import dev.lockstep.tensor.internal.ThreadRandom;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.pytorch.Argument;
import org.bytedeco.pytorch.Device;
import org.bytedeco.pytorch.GenericList;
import org.bytedeco.pytorch.IValue;
import org.bytedeco.pytorch.IValueVector;
import org.bytedeco.pytorch.Type;
import org.jspecify.annotations.Nullable;

/** One argument of an operator's schema: turns Java values into what libtorch expects there. */
final class OperatorArgument {
  private final String name;
  private final String type;
  private final boolean optional;

  /** The type of the value or, for a list, of its elements; without any "?". */
  private final String kind;

  private final Type.@Nullable TypePtr elementType;

  /** How often a single number is repeated to fill a list: 2 for {@code int[2]}. */
  private final int repeat;

  private final @Nullable IValue fallback;

  /** What it keeps is never freed: operators live as long as the process. */
  OperatorArgument(Argument argument) {
    name = argument.name().getString();
    Type declared = argument.type().access();
    type = declared.str().getString();
    optional = type.endsWith("?");
    Type present = optional ? declared.containedType(0).access() : declared;
    elementType = type.contains("[]") ? kept(new Type.TypePtr(present.containedType(0))) : null;
    kind = type.replace("[]", "").replace("?", "");
    repeat = argument.N().has_value() ? argument.N().get() : 1;
    if (argument.default_value().has_value()) {
      fallback = kept(new IValue(argument.default_value().get()));
    } else {
      fallback = optional ? kept(new IValue()) : null;
    }
  }

  /** Writes {@code value}, or the default in place of null, into the stack. */
  void put(IValueVector stack, int index, @Nullable Object value) {
    if (value == null && kind.equals("Generator")) {
      try (IValue generator = new IValue(ThreadRandom.generator())) {
        stack.put(index, generator);
      }
    } else if (value == null) {
      if (fallback == null) {
        throw new IllegalArgumentException("\"" + name + "\" is missing");
      }
      stack.put(index, fallback);
    } else {
      try (IValue converted = elementType == null ? single(value) : list(elementType, value)) {
        stack.put(index, converted);
      }
    }
  }

  private IValue list(Type.TypePtr elements, Object value) {
    try (GenericList list = new GenericList(elements)) {
      for (Object element : elementsOf(value)) {
        try (IValue converted =
            element == null && type.contains("?[]") ? new IValue() : single(element)) {
          list.push_back(converted);
        }
      }
      return new IValue(list);
    }
  }

  private List<?> elementsOf(Object value) {
    if (value instanceof List<?> list) {
      return list;
    } else if (value.getClass().isArray()) {
      Object[] elements = new Object[java.lang.reflect.Array.getLength(value)];
      Arrays.setAll(elements, i -> java.lang.reflect.Array.get(value, i));
      return Arrays.asList(elements);
    }
    return Collections.nCopies(repeat, value);
  }

  private IValue single(@Nullable Object value) {
    boolean whole = value instanceof Long || value instanceof Integer;
    boolean scalar = kind.equals("Scalar");
    if (value instanceof Tensor tensor && kind.equals("Tensor")) {
      return new IValue(tensor.handle());
    } else if (value instanceof Number number && whole && (scalar || isInt())) {
      return new IValue(number.longValue());
    } else if (value instanceof Number number && (scalar || kind.equals("float"))) {
      return new IValue(number.doubleValue());
    } else if (value instanceof Boolean flag && (scalar || kind.equals("bool"))) {
      return new IValue(flag.booleanValue());
    } else if (value instanceof DType dtype && isInt()) {
      return new IValue((long) dtype.code);
    } else if (value instanceof String text && kind.equals("str")) {
      return new IValue(text);
    } else if (value instanceof String text && kind.equals("Device")) {
      try (Device device = new Device(text)) {
        return new IValue(device);
      }
    }
    throw new IllegalArgumentException(
        "\""
            + name
            + "\" takes "
            + type
            + ", not "
            + (value == null ? "null" : value.getClass().getSimpleName()));
  }

  private boolean isInt() {
    return kind.equals("int") || kind.equals("SymInt");
  }

  static <P extends Pointer> P kept(P pointer) {
    pointer.retainReference();
    return pointer;
  }
}
