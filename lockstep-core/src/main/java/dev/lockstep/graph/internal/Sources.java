package dev.lockstep.graph.internal;

import dev.lockstep.tensor.Tensor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The operations that have no inputs, and compute nothing. */
public final class Sources {
  private Sources() {}

  /** Its memory is filled from outside the graph. */
  public interface Source extends Op {
    @Override
    default void bind(Node node, Binding on) {}
  }

  /** Given for each run. */
  public record Input() implements Source {}

  /**
   * A tensor of the model's.
   *
   * @param weight null unless it is a parameter's
   */
  public record Stored(Supplier<Tensor> tensor, @Nullable Weight weight) implements Source {}

  /** {@code elements} makes a new tensor of them. */
  public record Constant(Supplier<Tensor> elements) implements Source {}
}
