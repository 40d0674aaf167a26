package dev.lockstep.strategy.internal.weights;

import dev.lockstep.comm.internal.transport.Transport;
import dev.lockstep.tensor.Tensor;
import java.util.function.BiConsumer;

/**
 * Moves a sharded optimizer's state to and from rank 0, by the names and shapes of {@link
 * SharedWeights#optimizerState}. One kind of state after another passes through the flat gradient,
 * which is idle between steps, so it takes no memory. All ranks call it, in a scope.
 */
public record ShardedState(SharedWeights shared, StateShares shares) {
  /** On rank 0, gives each tensor to {@code reader}, which must copy it at once. */
  public void gather(BiConsumer<String, Tensor> reader) {
    WeightStore store = shared.store;
    shares.group.gather("the gathering of the optimizer's state", new byte[0]);
    for (String kind : store.state.asMap().keySet()) {
      store.held.forEach(span -> span.of(store.gradient).copyFrom(store.stateOf(span).get(kind)));
      shares.move(store.gradient, Transport::gather);
      onFirstRank(kind, reader);
    }
  }

  /** On rank 0, has {@code fill} give each tensor its values. */
  public void scatter(BiConsumer<String, Tensor> fill) {
    WeightStore store = shared.store;
    shares.group.gather("the scattering of the optimizer's state", new byte[0]);
    for (String kind : store.state.asMap().keySet()) {
      onFirstRank(kind, fill);
      shares.move(store.gradient, Transport::scatter);
      store.held.forEach(span -> store.stateOf(span).get(kind).copyFrom(span.of(store.gradient)));
    }
  }

  private void onFirstRank(String kind, BiConsumer<String, Tensor> action) {
    if (shares.group.rank() == 0) {
      shared.slots.forEach(
          slot -> action.accept(shared.nameOf(slot, kind), slot.in(shared.store.gradient)));
    }
  }
}
