package dev.lockstep.tensor.internal;

import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.bytedeco.javacpp.PointerScope;
import org.bytedeco.pytorch.Argument;
import org.bytedeco.pytorch.Dispatcher;
import org.bytedeco.pytorch.IValueVector;
import org.bytedeco.pytorch.OperatorHandle;
import org.bytedeco.pytorch.OperatorHandleOptional;
import org.bytedeco.pytorch.OperatorName;
import org.bytedeco.pytorch.global.torch;
import org.jspecify.annotations.Nullable;

/** One of libtorch's operators, as its dispatcher knows it. It lives as long as the process. */
public final class OperatorSchema {
  private static final Map<String, OperatorSchema> BY_NAME = new ConcurrentHashMap<>();

  private final OperatorHandle handle;
  private final String schema;

  /** The argument that an in-place or {@code out} operator returns, or -1. */
  public final int written;

  /** The argument whose place the others must have, or -1. */
  public final int target;

  /** Whether its tensors stay where they are. A packed sequence's sizes must, on the host. */
  public final boolean crossesPlaces;

  private final List<OperatorArgument> arguments = new ArrayList<>();

  private OperatorSchema(OperatorHandle handle) {
    this.handle = handle;
    schema = torch.toString(handle.schema()).getString();
    Argument declared = handle.schema().arguments();
    long count = declared == null ? 0 : declared.limit();
    for (long i = 0; i < count; i++) {
      arguments.add(new OperatorArgument(declared.position(i)));
    }
    written = schema.endsWith("-> Tensor(a!)") ? firstWritten(schema) : -1;
    target = schema.startsWith("(Tensor(a!)", schema.indexOf('(')) ? 0 : written;
    crossesPlaces =
        Stream.of("aten::copy_(", "aten::lstm.data(", "aten::gru.data(")
            .anyMatch(schema::startsWith);
  }

  /** The dispatcher's stack for a call that runs in this place. The caller closes it. */
  public IValueVector stackOf(@Nullable Object[] values, int place) {
    if (values.length > arguments.size()) {
      throw new IllegalArgumentException(values.length + " arguments are too many for " + schema);
    }
    IValueVector stack = new IValueVector(arguments.size());
    try {
      for (int i = 0; i < arguments.size(); i++) {
        arguments.get(i).put(stack, i, i < values.length ? values[i] : null, place);
      }
      return stack;
    } catch (RuntimeException e) {
      stack.close();
      throw e instanceof IllegalArgumentException
          ? new IllegalArgumentException(e.getMessage() + " in " + schema, e)
          : e;
    }
  }

  /** Replaces the arguments on the stack by the results. Call it through {@link NativeCalls}. */
  public IValueVector call(IValueVector stack) {
    handle.callBoxed(stack);
    return stack;
  }

  private static int firstWritten(String schema) {
    String before = schema.substring(0, schema.indexOf("(a!)")).replaceAll("\\[[^]]*]|\\*,", "");
    return (int) before.chars().filter(c -> c == ',').count();
  }

  public static OperatorSchema named(String name) {
    OperatorSchema known = BY_NAME.get(name);
    if (known != null) {
      return known;
    }
    Libtorch.load();
    return BY_NAME.computeIfAbsent(name, OperatorSchema::find);
  }

  private static OperatorSchema find(String name) {
    String qualified = name.contains("::") ? name : "aten::" + name;
    int dot = qualified.indexOf('.');
    String base = dot < 0 ? qualified : qualified.substring(0, dot);
    String overload = dot < 0 ? "" : qualified.substring(dot + 1);
    try (PointerScope temporaries = new PointerScope()) {
      OperatorHandleOptional found =
          Dispatcher.singleton().findSchema(new OperatorName(base, overload));
      if (!found.has_value()) {
        throw new IllegalArgumentException(
            "libtorch has no operator \"" + name + "\". " + hint(base));
      }
      return new OperatorSchema(NativeCalls.kept(new OperatorHandle(found.get())));
    }
  }

  private static String hint(String base) {
    OperatorName all = Dispatcher.singleton().getAllOpNames();
    Set<String> names = new TreeSet<>();
    Set<String> overloads = new TreeSet<>();
    for (long i = 0, count = all.limit(); i < count; i++) {
      all.position(i);
      String name = all.name().getString();
      names.add(name);
      if (name.equals(base)) {
        String overload = all.overload_name().getString();
        overloads.add(overload.isEmpty() ? name : name + "." + overload);
      }
    }
    return overloads.isEmpty()
        ? Spelling.hint(base, names)
        : "Name one of its overloads: " + Spelling.list(overloads) + ".";
  }
}
