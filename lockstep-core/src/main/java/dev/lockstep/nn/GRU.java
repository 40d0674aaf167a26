package dev.lockstep.nn;

import dev.lockstep.graph.internal.Recur;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gated recurrent units over {@code [rows, length, width]}. */
public final class GRU extends Recurrent {
  /** The top layer's output at each step, and every layer's state at each row's end. */
  public record Result(Tensor output, Tensor hidden) {}

  public GRU(long inputs, long hidden) {
    this(builder(inputs, hidden));
  }

  private GRU(Builder<GRU> settings) {
    super(Recur.Cell.GRU, settings);
  }

  public static Builder<GRU> builder(long inputs, long hidden) {
    return new Builder<>(inputs, hidden, GRU::new);
  }

  /** As {@link #forward(Tensor, Tensor)}, from a given state. Null is zeros. */
  public Result forward(Tensor input, @Nullable Tensor lengths, @Nullable Tensor hidden) {
    List<Tensor> results = run(input, lengths, new @Nullable Tensor[] {hidden});
    return new Result(results.get(0), results.get(1));
  }

  @Override
  protected Value describe(Value input) {
    return describeLayers(input);
  }
}
