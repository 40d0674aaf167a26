package dev.lockstep.strategy.internal.reduce;

/** What a rank may ask of all, as bits that travel with each step. */
public final class Votes {
  public static final int STOP = 1;
  public static final int SUSPEND = 2;
  public static final int CHECKPOINT = 4;

  /** The ranks are to meet again, as more or fewer. */
  public static final int REGROUP = 8;

  private Votes() {}

  /** A step that carries such a vote is not taken, so the run ends where the voter stands. */
  public static boolean halt(int votes) {
    return (votes & (STOP | SUSPEND | REGROUP)) != 0;
  }
}
