package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Seeds;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * What a rank keeps from step to step for PowerSGD (Vogels and others, 2019): each matrix's Q,
 * which all ranks have alike, and its own residual, which is what it has not sent of its gradients
 * so far. {@link PowerSgdExchange} takes the steps.
 */
public final class PowerSgd implements AutoCloseable {
  public static final int USUAL_RANK = 16;

  private static final String Q = "q";

  /** A parameter that is compressed. {@code q} is Q transposed: {@code [rank, columns]}. */
  record Matrix(SharedWeights.Slot slot, long rows, long columns, Tensor q) {}

  final SharedWeights shared;
  final int rank;
  final List<Matrix> matrices = new ArrayList<>();

  /** The parameters that are sent as they are. */
  final List<SharedWeights.Slot> whole = new ArrayList<>();

  /** Laid out as the flat gradient. */
  final Tensor residual;

  private final Group group;
  private final long seed;

  /** {@code rank} is that of the approximation. */
  public PowerSgd(Group group, SharedWeights shared, int rank, long seed) {
    this.group = group;
    this.shared = shared;
    this.rank = rank;
    this.seed = seed;
    try (Scope scope = Scope.open()) {
      residual = DeviceTensors.full(Gpus.HOST, 0, shared.store.gradient.numel()).keep();
      for (SharedWeights.Slot slot : shared.slots) {
        long rows = rowsOf(slot, rank);
        if (rows == 0) {
          whole.add(slot);
        } else {
          long columns = slot.length() / rows;
          Matrix matrix = new Matrix(slot, rows, columns, Tensor.zeros(rank, columns).keep());
          matrices.add(matrix);
          warmStart(matrix, matrix.q(), 0);
        }
      }
    }
  }

  /** The share of the dense gradient's bytes that an approximation of this rank sends. */
  public static double sentShare(List<SharedWeights.Slot> slots, int rank) {
    double sent = 0;
    double all = 0;
    for (SharedWeights.Slot slot : slots) {
      long rows = rowsOf(slot, rank);
      long numbers = rows == 0 ? slot.length() : rank * (rows + slot.length() / rows);
      sent += (double) numbers;
      all += (double) slot.length();
    }
    return all == 0 ? 1 : sent / all;
  }

  /**
   * A parameter is a matrix of its first dimension by the rest. Where that is too thin, as for a
   * stack of matrices, the rows take in further dimensions. 0 if the factors would not halve the
   * bytes either way.
   */
  private static long rowsOf(SharedWeights.Slot slot, int rank) {
    long[] shape = slot.parameter().shape();
    long rows = 1;
    for (int dim = 0; dim < shape.length - 1 && slot.length() > 0; dim++) {
      rows *= shape[dim];
      if (rows + slot.length() / rows <= slot.length() / (2L * rank)) {
        return rows;
      }
    }
    return 0;
  }

  public boolean compressesAny() {
    return !matrices.isEmpty();
  }

  /** For the user. */
  public String describe() {
    String start = "PowerSGD of rank " + rank;
    return matrices.isEmpty()
        ? start + " compresses nothing, since no matrix of this model is large enough"
        : String.format(
            Locale.ROOT,
            "%s sends %.1f%% of the dense gradient's bytes",
            start,
            100 * sentShare(shared.slots, rank));
  }

  /**
   * Makes an orthonormal basis of a step's Q the next step's. A column that the gradient left empty
   * is drawn afresh: zeros would stay zeros, and the old column has just been seen to find nothing.
   *
   * @param updates how many the parameter has had with that step
   */
  void warmStart(Matrix matrix, Tensor q, long updates) {
    float[] values = q.toFloatArray();
    int length = Math.toIntExact(matrix.columns());
    double bound = Math.sqrt(3.0 / length);
    for (int column : GramSchmidt.orthonormalise(values, rank).stream().toArray()) {
      long stream = Seeds.derive(seed, Seeds.Use.POWER_SGD, matrix.slot().index(), updates, column);
      for (int at = 0; at < length; at++) {
        values[column * length + at] = (float) ((double) Seeds.next(stream, at) * 0x1p-63 * bound);
      }
    }
    matrix.q().copyFrom(Tensor.of(values, rank, length));
  }

  /**
   * All ranks call it between steps, in a scope. On rank 0 it gives each Q and every rank's
   * residuals to {@code reader}, which must copy them at once: they pass through the idle flat
   * gradient.
   */
  public void gather(BiConsumer<String, Tensor> reader) {
    group.gather("the gathering of PowerSGD's residuals", new byte[0]);
    boolean reads = group.rank() == 0;
    for (int owner = 0; owner < group.size(); owner++) {
      Tensor flat = reads && owner > 0 ? shared.store.gradient : residual;
      send(flat, owner, 0);
      for (Matrix matrix : reads ? matrices : List.<Matrix>of()) {
        reader.accept(residualName(matrix, owner), matrix.slot().in(flat));
      }
    }
    for (Matrix matrix : reads ? matrices : List.<Matrix>of()) {
      reader.accept(shared.nameOf(matrix.slot(), Q), matrix.q().transpose(0, 1));
    }
  }

  /**
   * All ranks call it before their first step, in a scope. As many ranks as were saved each get
   * their own residual. Otherwise rank 0 gets the sum, on which alone the steps depend. What was
   * saved for another rank of approximation is taken as far as it fits.
   *
   * @param saved what {@link #gather} gave; null but on rank 0
   * @param owners how many ranks it is from
   */
  public void scatter(@Nullable StoredTensors saved, int owners) {
    group.gather("the scattering of PowerSGD's residuals", new byte[0]);
    Tensor read = shared.store.gradient;
    for (int owner = 0; owner < owners; owner++) {
      if (saved != null) {
        read.fill(0);
        for (Matrix matrix : matrices) {
          if (saved.names().contains(residualName(matrix, owner))) {
            saved.copyInto(residualName(matrix, owner), matrix.slot().in(read));
          }
        }
      }
      if (owners == group.size() && owner > 0) {
        send(saved != null ? read : residual, 0, owner);
      } else if (saved != null) {
        residual.addInPlace(read, 1);
      }
    }
    for (Matrix matrix : matrices) {
      String name = shared.nameOf(matrix.slot(), Q);
      Tensor q = matrix.q().transpose(0, 1);
      if (saved != null
          && saved.names().contains(name)
          && Arrays.equals(saved.shape(name), q.shape())) {
        saved.copyInto(name, q);
      }
    }
    group.overwrite(matrices.stream().map(Matrix::q).toList(), 0);
  }

  @Override
  public void close() {
    residual.close();
    matrices.forEach(matrix -> matrix.q().close());
  }

  private String residualName(Matrix matrix, int owner) {
    return shared.nameOf(matrix.slot(), "residual-" + owner);
  }

  private void send(Tensor flat, int sender, int receiver) {
    if (sender != receiver) {
      group.call(
          () -> {
            group.transport().send(flat, sender, receiver);
            return true;
          });
    }
  }
}
