package dev.lockstep.internal;

import dev.lockstep.BadInputException;

/** Checks of settings, worded alike everywhere. Each returns the value that it was given. */
public final class Require {
  private Require() {}

  public static void that(boolean condition, String message) {
    if (!condition) {
      throw new BadInputException(message);
    }
  }

  public static int positive(String name, int value) {
    return (int) atLeast(name, value, 1);
  }

  public static double positive(String name, double value) {
    that(value > 0 && Double.isFinite(value), name + " must be above 0, not " + value);
    return value;
  }

  public static long atLeast(String name, long value, long least) {
    that(value >= least, name + " must be at least " + least + ", not " + value);
    return value;
  }

  public static double notNegative(String name, double value) {
    if (!(value >= 0 && Double.isFinite(value))) {
      throw new BadInputException(name + " must be 0 or more, not " + value);
    }
    return value;
  }

  /** From 0 to 1, both included. */
  public static double fraction(String name, double value) {
    that(value >= 0 && value <= 1, name + " must be from 0 to 1, not " + value);
    return value;
  }

  /** From 0 up to 1, which is excluded. */
  public static double belowOne(String name, double value) {
    that(value >= 0 && value < 1, name + " must be at least 0 and below 1, not " + value);
    return value;
  }
}
