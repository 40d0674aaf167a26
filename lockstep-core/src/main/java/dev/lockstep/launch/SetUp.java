package dev.lockstep.launch;

import java.io.Serializable;

/** Runs on every rank, once the ranks have met and before anything else. It is serialised. */
@FunctionalInterface
public interface SetUp extends Serializable {
  void run(Rank rank) throws Exception;
}
