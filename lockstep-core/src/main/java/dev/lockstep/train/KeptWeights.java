package dev.lockstep.train;

import dev.lockstep.comm.internal.Recovery;
import dev.lockstep.nn.Module;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import java.util.Map;

/**
 * A rank's model with its optimizer's state, from one group to the next. The next one trains it
 * where it lies, so a regrouping needs no memory for a second.
 *
 * @param facts the model's, as they were before any listener froze a part
 */
record KeptWeights(Module model, SharedWeights shared, Map<String, String> facts)
    implements Recovery.Kept {
  @Override
  public void close() {
    shared.close();
    model.close();
  }
}
