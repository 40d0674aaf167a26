package dev.lockstep.nn.internal;

import dev.lockstep.graph.internal.Weight;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ThreadRandom;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** What a parameter keeps out of the API: where its value is, which a trainer decides. */
public abstract class ParameterState implements Weight {
  protected final long[] shape;
  protected final long seed = ThreadRandom.nextSeed();

  /** Known only for one that starts from normal values. */
  protected double deviation = Double.NaN;

  protected boolean frozen;
  protected volatile @Nullable Tensor leaf;
  protected @Nullable RemoteTable remote;

  protected ParameterState(long[] shape) {
    this.shape = shape.clone();
  }

  @Override
  public Tensor places(Tensor ids) {
    return remote == null ? ids : remote.places(ids);
  }

  /** Makes {@code storage}'s memory the value, without copying it. */
  protected final synchronized void bind(Tensor storage) {
    if (remote == null) {
      requireShapeOf(storage);
    }
    Require.that(
        storage.dtype() == DType.FLOAT32, "a parameter is FLOAT32, not " + storage.dtype());
    Tensor previous = leaf;
    leaf = (frozen ? storage.detach() : storage.requireGrad()).keep();
    if (previous != null) {
      previous.close();
    }
  }

  protected final synchronized void setFrozen(boolean frozen) {
    if (this.frozen != frozen) {
      this.frozen = frozen;
      if (leaf != null) {
        bind(leaf);
      }
    }
  }

  protected final void requireShapeOf(Tensor value) {
    Require.that(
        Arrays.equals(shape, value.shape()),
        "a parameter of shape " + Arrays.toString(shape) + " cannot hold " + value);
  }
}
