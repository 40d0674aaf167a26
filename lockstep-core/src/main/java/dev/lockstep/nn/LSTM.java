package dev.lockstep.nn;

import dev.lockstep.graph.internal.Recur;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Long short-term memory over {@code [rows, length, width]}. */
public final class LSTM extends Recurrent {
  /** The top layer's output at each step, and every layer's states at each row's end. */
  public record Result(Tensor output, Tensor hidden, Tensor cell) {}

  public LSTM(long inputs, long hidden) {
    this(builder(inputs, hidden));
  }

  private LSTM(Builder<LSTM> settings) {
    super(Recur.Cell.LSTM, settings);
  }

  public static Builder<LSTM> builder(long inputs, long hidden) {
    return new Builder<>(inputs, hidden, LSTM::new);
  }

  /** As {@link #forward(Tensor, Tensor)}, from given states. One that is null is zeros. */
  public Result forward(
      Tensor input, @Nullable Tensor lengths, @Nullable Tensor hidden, @Nullable Tensor cell) {
    List<Tensor> results = run(input, lengths, new @Nullable Tensor[] {hidden, cell});
    return new Result(results.get(0), results.get(1), results.get(2));
  }

  @Override
  protected Value describe(Value input) {
    return describeLayers(input);
  }
}
