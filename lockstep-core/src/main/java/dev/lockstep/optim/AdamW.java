package dev.lockstep.optim;

/** {@link Adam} with the weight decay applied to the weights themselves. */
public final class AdamW {
  private AdamW() {}

  /** Starts from PyTorch's defaults, which include a weight decay of 0.01. */
  public static Adam.Builder builder() {
    return new Adam.Builder(true).weightDecay(0.01);
  }
}
