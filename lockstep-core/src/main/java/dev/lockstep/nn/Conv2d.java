package dev.lockstep.nn;

/** A convolution over {@code [rows, channels, height, width]}. */
public final class Conv2d extends Convolution {
  public Conv2d(long inputs, long outputs, long kernel) {
    this(inputs, outputs, Window.of(kernel));
  }

  public Conv2d(long inputs, long outputs, Window window) {
    this(inputs, outputs, window, 1, true);
  }

  public Conv2d(long inputs, long outputs, Window window, int groups, boolean bias) {
    super(2, false, inputs, outputs, window, groups, bias);
  }
}
