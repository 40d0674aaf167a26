package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.internal.Share;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.strategy.internal.weights.WeightStore;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.TensorBytes;
import java.util.ArrayList;
import java.util.List;

/**
 * One replica's part of some neighbouring slots of the flat gradient. Its views are made once, in
 * the current scope: on a small model, making them costs more than the arithmetic.
 */
public final class Slice {
  /** The part of one parameter that lies in this slice, and its view of the flat gradient. */
  private record Piece(SharedWeights.Slot slot, RowProduct.Part part) {
    Tensor sum() {
      return part.sum();
    }

    WeightStore.Span span() {
      long start = slot.offset() + part.start();
      return new WeightStore.Span(slot.index(), start, start + part.length());
    }

    /** The same part of a replica's gradient of the whole parameter. */
    Tensor of(Tensor whole) {
      return part.length() == slot.length()
          ? whole
          : slot.flat(whole).narrow(0, part.start(), part.length());
    }
  }

  private final List<Piece> pieces = new ArrayList<>();

  public Slice(SharedWeights shared, List<SharedWeights.Slot> slots, int replica, int replicas) {
    long first = slots.isEmpty() ? 0 : slots.get(0).offset();
    long last = slots.isEmpty() ? 0 : slots.get(slots.size() - 1).paddedEnd();
    Share lines = Share.of((last - first) / SharedWeights.ALIGNMENT, replica, replicas);
    for (SharedWeights.Slot slot : slots) {
      long start = within(slot, first + lines.start() * SharedWeights.ALIGNMENT);
      long end = within(slot, first + lines.end() * SharedWeights.ALIGNMENT);
      if (start < end) {
        Tensor sum =
            end - start == slot.length()
                ? slot.in(shared.store.gradient)
                : shared.store.gradient.narrow(0, start, end - start);
        long address = Gpus.holds(sum) ? 0 : TensorBytes.address(sum);
        pieces.add(
            new Piece(slot, new RowProduct.Part(start - slot.offset(), end - start, sum, address)));
      }
    }
  }

  List<WeightStore.Span> spans() {
    return pieces.stream().map(Piece::span).toList();
  }

  /** Writes the sum, in the order given. What nobody used is left as it is, or made zero. */
  public void add(List<Contribution> contributions, boolean zeroUnused) {
    for (Piece piece : pieces) {
      if (!addProducts(piece, contributions, sum(piece, contributions)) && zeroUnused) {
        piece.sum().fill(0);
      }
    }
  }

  /** A slice's boundary, moved into a slot, and for matrices to the start of a row in memory. */
  private static long within(SharedWeights.Slot slot, long boundary) {
    long[] shape = slot.parameter().shape();
    long inside = Math.max(0, Math.min(slot.length(), boundary - slot.offset()));
    return slot.offset()
        + inside
        - (shape.length < 2 ? 0 : inside % shape[slot.byColumns() ? 0 : shape.length - 1]);
  }

  /**
   * Adds the piece's rows of each product to the flat gradient. Returns whether that now holds a
   * sum.
   */
  private static boolean addProducts(
      Piece piece, List<Contribution> contributions, boolean started) {
    for (Contribution each : contributions) {
      for (RowProduct product : each.gradients().factors(piece.slot().index())) {
        product.writeTo(piece.part(), each.factor(), started);
        started = true;
      }
    }
    return started;
  }

  /** Writes the sum into the flat gradient. False if no worker used the parameter. */
  private static boolean sum(Piece piece, List<Contribution> contributions) {
    List<Tensor> parts = new ArrayList<>();
    double[] factors = new double[contributions.size()];
    for (Contribution each : contributions) {
      Tensor whole = each.gradients().dense(piece.slot().index());
      if (whole != null) {
        factors[parts.size()] = each.factor();
        parts.add(piece.of(whole));
      }
    }
    if (parts.isEmpty()) {
      return false;
    }
    // Even slices have a factor of 1, and then the first two take a single pass.
    boolean paired = parts.size() > 1 && factors[0] == 1;
    if (paired) {
      Tensor.call("add.out", parts.get(0), parts.get(1), factors[1], piece.sum());
    } else {
      Tensor.call("mul.out", parts.get(0), Tensor.scalar(factors[0]), piece.sum());
    }
    for (int i = paired ? 2 : 1; i < parts.size(); i++) {
      piece.sum().addInPlace(parts.get(i), factors[i]);
    }
    return true;
  }
}
