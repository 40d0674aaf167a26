package dev.lockstep.tensor.internal;

/** A {@code DType}, as the packages below the API know it. */
public interface ElementType {
  String name();

  int bytes();
}
