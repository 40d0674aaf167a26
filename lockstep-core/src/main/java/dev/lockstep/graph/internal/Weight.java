package dev.lockstep.graph.internal;

import dev.lockstep.tensor.Tensor;

/** A parameter, as a graph knows one. */
public interface Weight {
  Tensor tensor();

  boolean isSparse();

  boolean isFrozen();

  /** The rows of {@link #tensor} that hold these rows of a table. */
  Tensor places(Tensor ids);
}
