package dev.lockstep.model.internal;

import dev.lockstep.internal.Hidden;
import dev.lockstep.model.Model;
import dev.lockstep.model.internal.networks.ModulePool;
import java.util.Map;

/** Makes the model that every rank has. Only rank 0's is ever written. */
public interface RankModels {
  Hidden<RankModels> ACCESS = new Hidden<>(Model.class);

  /** The note that names the classes, if the training data did. */
  String CLASSES = "classes";

  Model of(ModulePool modules, Map<String, ?> notes, int rank);
}
