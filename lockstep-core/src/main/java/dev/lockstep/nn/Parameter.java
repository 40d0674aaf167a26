package dev.lockstep.nn;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Memory;
import dev.lockstep.internal.Require;
import dev.lockstep.nn.internal.ParameterState;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ThreadRandom;
import java.util.Arrays;
import java.util.function.Consumer;

/**
 * A weight that training changes. It takes memory only when first used, so the replicas that share
 * another's weights never allocate their own. Give one to two layers to tie them.
 */
public final class Parameter extends ParameterState {
  private final Consumer<Tensor> initializer;
  private boolean sparse;
  private boolean byColumns;

  /**
   * A float32 weight whose first value depends on this thread's seed as it is now.
   *
   * @param initializer fills the new tensor in place
   */
  public Parameter(Consumer<Tensor> initializer, long... shape) {
    super(shape);
    for (long size : shape) {
      Require.atLeast("each size in the parameter shape " + Arrays.toString(shape), size, 1);
    }
    this.initializer = initializer;
  }

  /** A parameter that starts as a copy of {@code value}. */
  public static Parameter of(Tensor value) {
    Parameter parameter = new Parameter(unset -> {}, value.shape());
    parameter.set(value);
    return parameter;
  }

  public static Parameter constant(double value, long... shape) {
    return new Parameter(tensor -> tensor.fill(value), shape);
  }

  /** Uniform between {@code -bound} and {@code bound}. */
  public static Parameter uniform(double bound, long... shape) {
    return new Parameter(tensor -> tensor.fillUniform(-bound, bound), shape);
  }

  /** Normal around 0. */
  public static Parameter normal(double deviation, long... shape) {
    Parameter parameter = new Parameter(tensor -> tensor.fillNormal(0, deviation), shape);
    parameter.deviation = deviation;
    return parameter;
  }

  /** The value, for use in {@code forward}. It belongs to the parameter: do not close it. */
  @Override
  public Tensor tensor() {
    Tensor current = leaf;
    return current != null ? current : materialise();
  }

  public long[] shape() {
    return shape.clone();
  }

  /** Overwrites the value. */
  public void set(Tensor value) {
    requireShapeOf(value);
    try (Scope scope = Scope.open()) {
      tensor().detach().copyFrom(value.detach());
    }
  }

  /** A frozen parameter gets no gradient and no update. */
  public Parameter frozen(boolean frozen) {
    setFrozen(frozen);
    return this;
  }

  @Override
  public synchronized boolean isFrozen() {
    return frozen;
  }

  /**
   * Marks a table of which a step looks up few rows. Its gradient is sparse, and the optimizer
   * touches those rows alone. Call it before training starts.
   */
  public Parameter sparse() {
    Require.that(
        shape.length == 2, "a sparse parameter is a table, not of shape " + Arrays.toString(shape));
    sparse = true;
    return this;
  }

  @Override
  public boolean isSparse() {
    return sparse;
  }

  /** Whether this matrix lies in memory column after column. Its values do not depend on that. */
  Parameter byColumns(boolean byColumns) {
    this.byColumns = byColumns;
    return this;
  }

  boolean isRemote() {
    return remote != null;
  }

  synchronized void free() {
    if (leaf != null) {
      leaf.close();
    }
  }

  private synchronized Tensor materialise() {
    if (leaf == null) {
      Memory.require(
          Float.BYTES * Memory.elements(shape),
          () -> "a parameter of shape " + Arrays.toString(shape));
      try (Scope scope = Scope.open()) {
        Tensor value = Tensor.empty(DType.FLOAT32, shape);
        ThreadRandom.runWithSeed(seed, () -> initializer.accept(value));
        bind(byColumns ? value.transpose(0, 1).contiguous().transpose(0, 1) : value);
      }
    }
    return requireNonNull(leaf);
  }
}
