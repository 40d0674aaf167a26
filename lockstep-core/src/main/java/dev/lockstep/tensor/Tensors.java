package dev.lockstep.tensor;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Spelling;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Tensors by name, in a fixed order. Immutable, and no owner: the tensors stay in their scopes. */
public final class Tensors {
  private static final Tensors NONE = new Tensors(Map.of());

  private final Map<String, Tensor> byName;

  private Tensors(Map<String, Tensor> byName) {
    this.byName = Collections.unmodifiableMap(byName);
  }

  public static Tensors none() {
    return NONE;
  }

  public static Tensors of(String name, Tensor tensor) {
    return new Tensors(Map.of(name, tensor));
  }

  public static Tensors of(Map<String, Tensor> byName) {
    return new Tensors(new LinkedHashMap<>(byName));
  }

  /** These tensors and one more, which replaces any of the same name. */
  public Tensors with(String name, Tensor tensor) {
    Map<String, Tensor> more = new LinkedHashMap<>(byName);
    more.put(name, tensor);
    return new Tensors(more);
  }

  /** The tensor of this name; an error that lists the names if there is none. */
  public Tensor get(String name) {
    Tensor tensor = byName.get(name);
    if (tensor == null) {
      String hint = Spelling.hint(name, byName.keySet());
      throw new BadInputException("there is no tensor " + Spelling.quote(name) + ". " + hint);
    }
    return tensor;
  }

  /** The one tensor; an error if there are none or several. */
  public Tensor only() {
    if (byName.size() != 1) {
      throw new BadInputException("expected one tensor, but there are " + byName.keySet());
    }
    return byName.values().iterator().next();
  }

  /** The same names, with each tensor transformed. */
  public Tensors map(UnaryOperator<Tensor> transform) {
    Map<String, Tensor> mapped = new LinkedHashMap<>();
    byName.forEach((name, tensor) -> mapped.put(name, transform.apply(tensor)));
    return new Tensors(mapped);
  }

  public Map<String, Tensor> asMap() {
    return byName;
  }

  @Override
  public String toString() {
    return byName.toString();
  }
}
