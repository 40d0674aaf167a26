package dev.lockstep.model.internal.cells;

import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Supplier;

/**
 * The cells that the codes of {@link Values} stand for. Many chunks may share one, and whatever is
 * worked out from its cells is then worked out once. Any number of threads may use it.
 */
public final class Dictionary {
  public static final Dictionary EMPTY = new Dictionary(List.of());

  private final List<?> cells;
  private final IdentityHashMap<Object, Object> derived = new IdentityHashMap<>(2);

  /** The list is not copied. Its cells may repeat, and none is null. */
  public Dictionary(List<?> cells) {
    this.cells = cells;
  }

  public int size() {
    return cells.size();
  }

  public Object get(int code) {
    return cells.get(code);
  }

  /** What {@code work} made the first time that this {@code owner} asked. */
  @SuppressWarnings("unchecked") // An owner always asks for one type.
  public <T> T derived(Object owner, Supplier<T> work) {
    if (cells.isEmpty()) {
      return work.get();
    }
    synchronized (derived) {
      Object known = derived.get(owner);
      if (known == null) {
        known = work.get();
        derived.put(owner, known);
      }
      return (T) known;
    }
  }
}
