package dev.lockstep.strategy.internal.weights;

import dev.lockstep.optim.internal.WeightUpdate;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * A moving average of the weights, kept as more state beside the optimizer's. The weights of {@code
 * k} updates ago count {@code decay^k}, and those from before the first do not count at all.
 *
 * <p>A step touches only the rows of a table that it looked up. So each row notes the update that
 * its average is of, and catches up when it is next needed.
 *
 * @param decay 0 for no average
 */
public record WeightAverage(double decay) {
  public static final WeightAverage NONE = new WeightAverage(0);

  private static final String AVERAGE = "ema";
  private static final String AS_OF = "ema_step";

  /** Holds the weights while their average stands in their place. */
  private static final String TRAINED = "ema_trained";

  public boolean isKept() {
    return decay > 0;
  }

  /** How many more copies of the weights it takes. */
  public int copies() {
    return isKept() ? 2 : 0;
  }

  Map<String, Tensor> newState(int place, long[] shape) {
    Map<String, Tensor> state = new TreeMap<>();
    if (isKept()) {
      state.put(AVERAGE, DeviceTensors.full(place, 0, shape));
      state.put(TRAINED, DeviceTensors.full(place, 0, shape));
      if (shape.length == 2) {
        state.put(AS_OF, DeviceTensors.full(place, 0, shape[0], 1));
      }
    }
    return state;
  }

  /** The state that a step reads or writes. */
  Tensors forStep(Tensors state) {
    return without(state, Set.of(TRAINED));
  }

  Tensors withoutOwn(Tensors state) {
    return without(state, Set.of(AVERAGE, AS_OF));
  }

  /** Brings rows up to the update before this one, while they have the weights that they had. */
  void beforeUpdate(WeightUpdate update) {
    if (isKept() && isTable(update.state())) {
      long before = update.applied() - 1;
      Tensors state = update.state();
      Tensor.call("lerp_.Tensor", state.get(AVERAGE), update.weights(), missed(state, before));
      if (update.skipping() != null) {
        // Otherwise afterUpdate is sure to overwrite it.
        state.get(AS_OF).fill((double) before);
      }
    }
  }

  void afterUpdate(WeightUpdate update) {
    if (isKept()) {
      double step = (double) update.applied();
      Tensors state = update.state();
      Runnable undoIfSkipped = update.guard();
      Tensor.call(
          "lerp_.Scalar",
          state.get(AVERAGE),
          update.weights(),
          (1 - decay) / (1 - Math.pow(decay, step)));
      if (isTable(state)) {
        state.get(AS_OF).fill(step);
      }
      undoIfSkipped.run();
    }
  }

  /** Puts the average of weights that have had so many updates in their place. */
  void show(Tensor weights, Tensors state, long updates) {
    state.get(TRAINED).copyFrom(weights);
    if (updates == 0) {
      return;
    }
    if (isTable(state)) {
      Tensor.call("lerp.Tensor_out", state.get(AVERAGE), weights, missed(state, updates), weights);
    } else {
      weights.copyFrom(state.get(AVERAGE));
    }
  }

  /** Undoes {@link #show}, to the bit. */
  void hide(Tensor weights, Tensors state) {
    weights.copyFrom(state.get(TRAINED));
  }

  /**
   * For each row, the share that the updates since its noted average have in the average of so
   * many: {@code (1 - decay^since) / (1 - decay^updates)}.
   */
  private Tensor missed(Tensors state, long updates) {
    double log = Math.log(decay);
    Tensor share = state.get(AS_OF).sub((double) updates);
    Tensor.call("clamp_max_", share, 0);
    Tensor.call("expm1_", share.mulInPlace(-log));
    return share.mulInPlace(1 / Math.expm1((double) Math.max(1, updates) * log));
  }

  private static boolean isTable(Tensors state) {
    return state.asMap().containsKey(AS_OF);
  }

  private Tensors without(Tensors state, Set<String> names) {
    if (!isKept()) {
      return state;
    }
    Map<String, Tensor> rest = new LinkedHashMap<>(state.asMap());
    rest.keySet().removeAll(names);
    return Tensors.of(rest);
  }
}
