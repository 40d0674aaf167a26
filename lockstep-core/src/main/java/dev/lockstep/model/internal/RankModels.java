package dev.lockstep.model.internal;

import dev.lockstep.internal.Hidden;
import dev.lockstep.model.Model;
import dev.lockstep.nn.Module;
import java.util.Map;

/** Makes the model that every rank has. Only rank 0's is ever written. */
public interface RankModels {
  Hidden<RankModels> ACCESS = new Hidden<>(Model.class);

  Model of(Module module, Map<String, ?> notes, int rank);
}
