package dev.lockstep.internal;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Takes over SIGINT and SIGTERM while any instance is open. The JDK offers that only through {@code
 * sun.misc.Signal}, which cannot be compiled against without a warning. Uses the JDK alone.
 */
public final class Signals implements AutoCloseable {
  private static final List<Signals> OPEN = new CopyOnWriteArrayList<>();
  private static final Map<String, Object> DISPLACED = new HashMap<>();

  private final Consumer<String> handler;

  private Signals(Consumer<String> handler) {
    this.handler = handler;
  }

  /** {@code handler} gets "SIGINT" or "SIGTERM", on a thread of its own. */
  public static Signals trap(Consumer<String> handler) {
    Signals signals = new Signals(handler);
    synchronized (Signals.class) {
      if (OPEN.isEmpty()) {
        for (String name : List.of("INT", "TERM")) {
          install(name, null).ifPresent(previous -> DISPLACED.put(name, previous));
        }
      }
      OPEN.add(signals);
    }
    return signals;
  }

  @Override
  public void close() {
    synchronized (Signals.class) {
      if (OPEN.remove(this) && OPEN.isEmpty()) {
        DISPLACED.forEach(Signals::install);
        DISPLACED.clear();
      }
    }
  }

  /** Installs {@code handler}, or ours for null. Empty if this JVM keeps signals to itself. */
  private static Optional<Object> install(String name, @Nullable Object handler) {
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> type = Class.forName("sun.misc.SignalHandler");
      Method handle = signal.getMethod("handle", signal, type);
      Object named = signal.getConstructor(String.class).newInstance(name);
      return Optional.ofNullable(
          handle.invoke(null, named, handler != null ? handler : ours(name, type)));
    } catch (ReflectiveOperationException e) {
      return Optional.empty();
    }
  }

  private static Object ours(String name, Class<?> type) {
    return Proxy.newProxyInstance(
        Signals.class.getClassLoader(),
        new Class<?>[] {type},
        (proxy, method, arguments) -> {
          if (!method.getName().equals("handle")) {
            return method.invoke(name, arguments);
          }
          OPEN.forEach(each -> each.handler.accept("SIG" + name));
          return null;
        });
  }
}
