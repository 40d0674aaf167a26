package dev.lockstep.services.internal.study;

/** Which rank gets a step. A repeated one goes to the same rank, which so knows it. */
record Routing(boolean wholeSimulations, int ranks) {
  /** Validation's simulations have negative ids, and all go to rank 0. */
  int rankOf(long simulation, int step) {
    return simulation < 0 ? 0 : Math.floorMod(simulation + (wholeSimulations ? 0 : step), ranks);
  }
}
