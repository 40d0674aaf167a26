package dev.lockstep.nn;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Memory;
import dev.lockstep.internal.Require;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.nn.internal.TensorBinding;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ThreadRandom;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A weight that training changes. It takes memory only when first used, so the replicas that share
 * another's weights never allocate their own. Give one to two layers to tie them.
 */
public final class Parameter {
  private final long[] shape;
  private final long seed = ThreadRandom.nextSeed();
  private final Consumer<Tensor> initializer;
  private boolean frozen;
  private boolean sparse;
  private boolean byColumns;
  private volatile @Nullable Tensor leaf;

  /** Known only for one that {@link #normal} made. */
  private double deviation = Double.NaN;

  private @Nullable RemoteTable remote;

  static {
    TensorBinding.OF_PARAMETER.set(Parameter::bind);
    RemoteTable.ACCESS.set(
        new RemoteTable.Access() {
          @Override
          public RemoteTable detach(Parameter parameter) {
            return parameter.detach();
          }

          @Override
          public Optional<RemoteTable> of(Parameter parameter) {
            return Optional.ofNullable(parameter.remote);
          }
        });
  }

  /**
   * A float32 weight whose first value depends on this thread's seed as it is now.
   *
   * @param initializer fills the new tensor in place
   */
  public Parameter(Consumer<Tensor> initializer, long... shape) {
    for (long size : shape) {
      Require.atLeast("each size in the parameter shape " + Arrays.toString(shape), size, 1);
    }
    this.initializer = initializer;
    this.shape = shape.clone();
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

  /** Makes {@code storage}'s memory the value, without copying it. */
  private synchronized void bind(Tensor storage) {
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

  /** A frozen parameter gets no gradient and no update. */
  public synchronized Parameter frozen(boolean frozen) {
    if (this.frozen != frozen) {
      this.frozen = frozen;
      if (leaf != null) {
        bind(leaf);
      }
    }
    return this;
  }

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

  public boolean isSparse() {
    return sparse;
  }

  /** Whether this matrix lies in memory column after column. Its values do not depend on that. */
  Parameter byColumns(boolean byColumns) {
    this.byColumns = byColumns;
    return this;
  }

  /** The rows of {@link #tensor} that hold these rows of the table. */
  Tensor places(Tensor ids) {
    return remote == null ? ids : remote.places(ids);
  }

  boolean isRemote() {
    return remote != null;
  }

  private RemoteTable detach() {
    Require.that(
        !Double.isNaN(deviation),
        "only a table that starts from normal values can be kept on servers");
    RemoteTable table =
        new RemoteTable(new RemoteTable.Drawing(shape[0], shape[1], seed, deviation), this::bind);
    remote = table;
    try (Scope scope = Scope.open()) {
      bind(Tensor.zeros(1, shape[1]));
    }
    return table;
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
        ThreadRandom.withSeed(
            seed,
            () -> {
              initializer.accept(value);
              return value;
            });
        bind(byColumns ? value.transpose(0, 1).contiguous().transpose(0, 1) : value);
      }
    }
    return requireNonNull(leaf);
  }

  private void requireShapeOf(Tensor value) {
    Require.that(
        Arrays.equals(shape, value.shape()),
        "a parameter of shape " + Arrays.toString(shape) + " cannot hold " + value);
  }
}
