package dev.lockstep.data.internal;

/** What the names of a block's tensors start with. */
public final class BlockNames {
  public static final String INPUT = "input.";
  public static final String LABEL = "label.";

  private BlockNames() {}
}
