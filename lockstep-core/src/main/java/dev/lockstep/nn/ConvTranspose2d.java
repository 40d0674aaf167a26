package dev.lockstep.nn;

/** A transposed convolution over {@code [rows, channels, height, width]}. Its stride enlarges. */
public final class ConvTranspose2d extends Convolution {
  public ConvTranspose2d(long inputs, long outputs, long kernel) {
    this(inputs, outputs, Window.of(kernel));
  }

  public ConvTranspose2d(long inputs, long outputs, Window window) {
    this(inputs, outputs, window, 1, true);
  }

  public ConvTranspose2d(long inputs, long outputs, Window window, int groups, boolean bias) {
    super(2, true, inputs, outputs, window, groups, bias);
  }
}
