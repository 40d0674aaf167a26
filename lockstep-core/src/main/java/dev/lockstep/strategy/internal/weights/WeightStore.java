package dev.lockstep.strategy.internal.weights;

import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Trainable weights with their gradient, state and counts of updates: a model's, or a server's part
 * of them. Dense parameters lie end to end in flat buffers, and sparse tables stay where they are.
 */
public final class WeightStore implements AutoCloseable {
  /** Where a dense parameter, or a part of one, lies in the flat buffers. */
  public record Span(int parameter, long start, long end) {
    Tensor of(Tensor flat) {
      return flat.narrow(0, start, end - start);
    }
  }

  public final UpdateRule rule;
  public final List<Span> spans;

  /** By the parameter's index. */
  public final NavigableMap<Integer, SparseTable> tables = new TreeMap<>();

  public final Tensor weights;
  public final Tensor gradient;

  /** Null unless the ranks divide the dense parameters' state. */
  public final @Nullable StateShares shares;

  /** The spans, or parts of them, whose state is here. */
  final List<Span> held;

  final Tensors state;

  /** How often each distinct parameter has been updated. One shard counts, while no other reads. */
  public final long[] updates;

  private boolean showsAverage;

  /** Its weights start as zeros, on a GPU or the host. */
  public WeightStore(UpdateRule rule, List<Span> spans, int place, long length) {
    this(rule, spans, place, length, null);
  }

  WeightStore(
      UpdateRule rule, List<Span> spans, int place, long length, @Nullable StateShares shares) {
    this.shares = shares;
    held = shares == null ? spans : shares.spans(spans, 0, 1);
    this.rule = rule;
    this.spans = spans;
    updates = new long[rule.byParameter().size()];
    weights = DeviceTensors.full(place, 0, length).keep();
    gradient = DeviceTensors.full(place, 0, length).keep();
    state = rule.newState(place, shares == null ? length : shares.length());
  }

  /** Views of the state of a span that is {@link #held}, or of neighbouring ones. */
  Tensors stateOf(Span span) {
    long start = shares == null ? span.start() : shares.placeOf(span.start());
    return state.map(flat -> flat.narrow(0, start, span.end() - span.start()));
  }

  /** The size of the dense parameters' state that is here. */
  public long stateBytes() {
    return state.asMap().values().stream().mapToLong(Tensor::numel).sum() * Float.BYTES;
  }

  /** Takes over a table's weights, and gives them state. */
  public SparseTable addTable(int parameter, Tensor values) {
    SparseTable table = new SparseTable(values, rule.newState(Gpus.of(values), values.shape()));
    tables.put(parameter, table);
    return table;
  }

  /** The flat weights, and then each flat state. */
  public List<Tensor> flat() {
    return Stream.concat(Stream.of(weights), state.asMap().values().stream()).toList();
  }

  /**
   * Puts the weights' average, if one is kept, in their place, or puts them back. Nothing may be
   * using them. Ranks that have {@link #shares} call it together. Returns whether it changed
   * anything.
   */
  public boolean showAverage(boolean shown) {
    WeightAverage average = rule.average();
    if (!average.isKept() || shown == showsAverage) {
      return false;
    }
    if (shares != null) {
      shares.group.gather(
          shown ? "the showing of the weights' average" : "the return to the trained weights",
          new byte[0]);
    }
    try (Scope scope = Scope.open()) {
      if (shown) {
        held.forEach(
            span -> average.show(span.of(weights), stateOf(span), updates[span.parameter()]));
        tables.forEach(
            (index, table) -> average.show(table.weights(), table.state(), updates[index]));
      } else {
        held.forEach(span -> average.hide(span.of(weights), stateOf(span)));
        tables.values().forEach(table -> average.hide(table.weights(), table.state()));
      }
    }
    showsAverage = shown;
    if (shares != null) {
      shares.allGather(weights);
    }
    return true;
  }

  /** Frees the gradient and the state. A model's weights live on in its modules. */
  @Override
  public void close() {
    flat().forEach(Tensor::close);
    gradient.close();
    tables.values().forEach(SparseTable::close);
  }
}
