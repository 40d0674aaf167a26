package dev.lockstep.nn;

/** The maximum of each window of {@code [rows, channels, length]}. */
public final class MaxPool1d extends Pooling {
  public MaxPool1d(long kernel) {
    this(Window.of(kernel));
  }

  public MaxPool1d(Window window) {
    super("max", 1, window);
  }
}
