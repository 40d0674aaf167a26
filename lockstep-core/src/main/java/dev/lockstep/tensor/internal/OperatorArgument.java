package dev.lockstep.tensor.internal;

import static dev.lockstep.tensor.internal.NativeCalls.kept;

import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.bytedeco.pytorch.Argument;
import org.bytedeco.pytorch.GenericList;
import org.bytedeco.pytorch.IValue;
import org.bytedeco.pytorch.IValueVector;
import org.bytedeco.pytorch.Type;
import org.jspecify.annotations.Nullable;

/** One argument of an operator's schema: turns Java values into what libtorch expects there. */
final class OperatorArgument {
  /** Steps repeat the same few constants, and each conversion costs several native calls. */
  private static final int MOST_CONSTANTS = 32;

  private enum Kind {
    TENSOR,
    INT,
    FLOAT,
    BOOL,
    SCALAR,
    STR,
    GENERATOR,
    DEVICE,
    OTHER;

    static Kind of(String type) {
      String bare = type.replace("[]", "").replace("?", "").replace("SymInt", "int");
      return Arrays.stream(values())
          .filter(kind -> kind.name().equalsIgnoreCase(bare))
          .findFirst()
          .orElse(OTHER);
    }
  }

  private final String name;
  private final String type;

  /** Of the value or, for a list, of its elements. */
  private final Kind kind;

  private final Type.@Nullable TypePtr elementType;

  /** How often a single number is repeated to fill a list: 2 for {@code int[2]}. */
  private final int repeat;

  private final @Nullable IValue fallback;
  private final Map<Object, IValue> constants = new ConcurrentHashMap<>();

  /** What it keeps is never freed: operators live as long as the process. */
  OperatorArgument(Argument argument) {
    name = argument.name().getString();
    Type declared = argument.type().access();
    type = declared.str().getString();
    boolean optional = type.endsWith("?");
    Type present = optional ? declared.containedType(0).access() : declared;
    elementType = type.contains("[]") ? kept(new Type.TypePtr(present.containedType(0))) : null;
    kind = Kind.of(type);
    repeat = argument.N().has_value() ? argument.N().get() : 1;
    if (argument.default_value().has_value()) {
      fallback = kept(new IValue(argument.default_value().get()));
    } else {
      fallback = optional ? kept(new IValue()) : null;
    }
  }

  /**
   * Writes {@code value}, or the default in place of null, into the stack. {@code place} is where
   * the operator runs.
   */
  void put(IValueVector stack, int index, @Nullable Object value, int place) {
    if (value == null && kind != Kind.GENERATOR) {
      if (fallback == null) {
        throw new IllegalArgumentException("\"" + name + "\" is missing");
      }
      stack.put(index, fallback);
    } else if (value instanceof NativeTensor tensor && kind == Kind.TENSOR && elementType == null) {
      stack.put(index, Handles.boxed(tensor));
    } else {
      IValue constant = value == null || kind == Kind.TENSOR ? null : constant(value);
      if (constant != null) {
        stack.put(index, constant);
        return;
      }
      try (IValue converted =
          value == null ? new IValue(ThreadRandom.generator(place)) : convert(value)) {
        stack.put(index, converted);
      }
    }
  }

  private @Nullable IValue constant(Object value) {
    Object key = value instanceof long[] sizes ? LongBuffer.wrap(sizes.clone()) : value;
    if (key instanceof List || key.getClass().isArray()) {
      return null;
    }
    IValue known = constants.get(key);
    return known != null || constants.size() >= MOST_CONSTANTS
        ? known
        : constants.computeIfAbsent(key, unused -> kept(convert(value)));
  }

  private IValue convert(Object value) {
    if (elementType == null) {
      return single(value);
    }
    try (GenericList list = new GenericList(elementType)) {
      for (Object element : elementsOf(value)) {
        if (element instanceof NativeTensor tensor && kind == Kind.TENSOR) {
          list.push_back(Handles.boxed(tensor));
        } else {
          try (IValue converted =
              element == null && type.contains("?[]") ? new IValue() : single(element)) {
            list.push_back(converted);
          }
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
    boolean scalar = kind == Kind.SCALAR;
    if (value instanceof Number number && whole && (scalar || kind == Kind.INT)) {
      return new IValue(number.longValue());
    } else if (value instanceof Number number && (scalar || kind == Kind.FLOAT)) {
      return new IValue(number.doubleValue());
    } else if (value instanceof Boolean flag && (scalar || kind == Kind.BOOL)) {
      return new IValue(flag.booleanValue());
    } else if (value instanceof org.bytedeco.pytorch.Tensor foreign && kind == Kind.TENSOR) {
      return new IValue(foreign);
    } else if (value instanceof String text && kind == Kind.STR) {
      return new IValue(text);
    } else if (value instanceof String text && kind == Kind.DEVICE) {
      try (var device = new org.bytedeco.pytorch.Device(text)) {
        return new IValue(device);
      }
    }
    String given = value == null ? "null" : value.getClass().getSimpleName();
    throw new IllegalArgumentException("\"" + name + "\" takes " + type + ", not " + given);
  }
}
