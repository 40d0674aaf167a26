package dev.lockstep.nn;

/** A transposed convolution over {@code [rows, channels, length]}. Its stride enlarges. */
public final class ConvTranspose1d extends Convolution {
  public ConvTranspose1d(long inputs, long outputs, long kernel) {
    this(inputs, outputs, Window.of(kernel));
  }

  public ConvTranspose1d(long inputs, long outputs, Window window) {
    this(inputs, outputs, window, 1, true);
  }

  public ConvTranspose1d(long inputs, long outputs, Window window, int groups, boolean bias) {
    super(1, true, inputs, outputs, window, groups, bias);
  }
}
