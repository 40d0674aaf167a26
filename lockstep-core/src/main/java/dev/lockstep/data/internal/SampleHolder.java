package dev.lockstep.data.internal;

/** What a {@code StreamBuffer} keeps out of the API: the side that a trainer draws from. */
public abstract class SampleHolder {
  protected final Samples samples;

  protected SampleHolder(Samples samples) {
    this.samples = samples;
  }
}
