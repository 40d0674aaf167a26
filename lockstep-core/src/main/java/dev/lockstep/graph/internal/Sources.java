package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.Tensor;
import java.util.List;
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
  public record Input() implements Source {
    @Override
    public List<OnnxValue> export(Node node, Translation to) {
      return List.of(to.of(node.output()));
    }
  }

  /**
   * A tensor of the model's.
   *
   * @param weight null unless it is a parameter's
   */
  public record Stored(Supplier<Tensor> tensor, @Nullable Weight weight) implements Source {
    @Override
    public List<OnnxValue> export(Node node, Translation to) {
      return List.of(to.stored(tensor.get()));
    }
  }

  /** {@code elements} makes a new tensor of them. */
  public record Constant(Supplier<Tensor> elements) implements Source {
    @Override
    public List<OnnxValue> export(Node node, Translation to) {
      Value own = node.output();
      return List.of(to.target().tensor("constant", own.type(), own.shape(), elements));
    }
  }
}
