package dev.lockstep.nn;

/** The mean of each window of {@code [rows, channels, length]}. */
public final class AvgPool1d extends Pooling {
  public AvgPool1d(long kernel) {
    this(Window.of(kernel));
  }

  public AvgPool1d(Window window) {
    super("avg", 1, window);
  }
}
