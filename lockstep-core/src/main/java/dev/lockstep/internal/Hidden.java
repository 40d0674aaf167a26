package dev.lockstep.internal;

import static java.util.Objects.requireNonNull;

import java.lang.invoke.MethodHandles;
import org.jspecify.annotations.Nullable;

/**
 * What a public class offers to other packages of Lockstep and not to users. The class sets it as
 * it is initialised.
 */
public final class Hidden<T> {
  private final Class<?> owner;
  private volatile @Nullable T access;

  public Hidden(Class<?> owner) {
    this.owner = owner;
  }

  public void set(T given) {
    access = given;
  }

  public T get() {
    if (access == null) {
      try {
        MethodHandles.lookup().ensureInitialized(owner);
      } catch (IllegalAccessException e) {
        throw new IllegalStateException(owner + " is not public", e);
      }
    }
    return requireNonNull(access);
  }
}
