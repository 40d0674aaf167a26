package dev.lockstep.nn;

/** The maximum of each window of {@code [rows, channels, height, width]}. */
public final class MaxPool2d extends Pooling {
  public MaxPool2d(long kernel) {
    this(Window.of(kernel));
  }

  public MaxPool2d(Window window) {
    super("max", 2, window);
  }
}
