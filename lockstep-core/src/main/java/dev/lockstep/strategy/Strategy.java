package dev.lockstep.strategy;

/** How gradients are added up. All give the same update. */
public enum Strategy {
  /** Among the replicas of one process. A job of several processes is refused. */
  MIRRORED,
  /** Among all processes, in buckets that leave while backward still runs. */
  COLLECTIVE,
  /**
   * As {@link #COLLECTIVE}, but each host's processes add up first, and one crosses the network.
   */
  HIERARCHICAL
}
