package dev.lockstep.nn;

/** The mean of each window of {@code [rows, channels, height, width]}. */
public final class AvgPool2d extends Pooling {
  public AvgPool2d(long kernel) {
    this(Window.of(kernel));
  }

  public AvgPool2d(Window window) {
    super("avg", 2, window);
  }
}
