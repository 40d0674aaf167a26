package dev.lockstep.nn;

/** A convolution over {@code [rows, channels, length]}. */
public final class Conv1d extends Convolution {
  public Conv1d(long inputs, long outputs, long kernel) {
    this(inputs, outputs, Window.of(kernel));
  }

  public Conv1d(long inputs, long outputs, Window window) {
    this(inputs, outputs, window, 1, true);
  }

  public Conv1d(long inputs, long outputs, Window window, int groups, boolean bias) {
    super(1, false, inputs, outputs, window, groups, bias);
  }
}
