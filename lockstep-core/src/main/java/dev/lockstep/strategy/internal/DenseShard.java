package dev.lockstep.strategy.internal;

import dev.lockstep.internal.Share;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * One replica's slice of the flat buffer. Its views are made once: on a small model, making them
 * costs more than the arithmetic.
 */
final class DenseShard implements Shard {
  /** The part of one parameter that lies in this slice, and its view of the flat gradient. */
  private record Piece(SharedWeights.Slot slot, long start, long end, Tensor sum) {
    /** The same part of a replica's gradient of the whole parameter. */
    Tensor of(Tensor whole) {
      return end - start == slot.length()
          ? whole
          : slot.flat(whole).narrow(0, start - slot.offset(), end - start);
    }
  }

  /** Neighbouring pieces that are used and equally old: one call updates them all. */
  private record Run(long start, long end, long step) {}

  private record Views(Tensor weights, Tensor gradient, Tensors state) {}

  private final SharedWeights shared;
  private final List<Piece> pieces = new ArrayList<>();
  private final List<Run> runs = new ArrayList<>();
  private final Views all;

  /** The views live in the current scope. */
  DenseShard(SharedWeights shared, int replica, int replicas) {
    this.shared = shared;
    Share lines = Share.of(shared.weights.numel() / SharedWeights.ALIGNMENT, replica, replicas);
    for (SharedWeights.Slot slot : shared.slots) {
      long start = within(slot, lines.start() * SharedWeights.ALIGNMENT);
      long end = within(slot, lines.end() * SharedWeights.ALIGNMENT);
      if (start < end) {
        Tensor sum = shared.gradient.narrow(0, start, end - start);
        pieces.add(
            new Piece(slot, start, end, end - start == slot.length() ? slot.shaped(sum) : sum));
      }
    }
    all =
        pieces.isEmpty()
            ? views(0, 0)
            : views(pieces.get(0).start(), pieces.get(pieces.size() - 1).end());
  }

  @Override
  public double reduce(List<Contribution> contributions) {
    runs.clear();
    for (Piece piece : pieces) {
      if (addProducts(piece, contributions, sum(piece, contributions))) {
        extendRuns(new Run(piece.start(), piece.end(), shared.updates[piece.slot().index()] + 1));
      }
    }
    double squares = 0;
    for (Run run : runs) {
      Tensor gradient = views(run).gradient();
      squares += gradient.dot(gradient).item();
    }
    return squares;
  }

  @Override
  public void update(double clip, double rate) {
    for (Run run : runs) {
      Views views = views(run);
      if (clip != 1) {
        views.gradient().mulInPlace(clip);
      }
      shared.optimizer.update(views.weights(), views.gradient(), views.state(), run.step(), rate);
    }
  }

  /** A slice's boundary, moved into a slot, and for a matrix to the start of a row. */
  private static long within(SharedWeights.Slot slot, long boundary) {
    long[] shape = slot.parameter().shape();
    long inside = Math.max(0, Math.min(slot.length(), boundary - slot.offset()));
    return slot.offset() + inside - (shape.length == 2 ? inside % shape[1] : 0);
  }

  /**
   * Adds the piece's rows of each product to the flat gradient. Returns whether that now holds a
   * sum.
   */
  private static boolean addProducts(
      Piece piece, List<Contribution> contributions, boolean started) {
    for (Contribution each : contributions) {
      for (Gradients.Factors factors : each.gradients().factors(piece.slot().index())) {
        long width = factors.right().size(1);
        long rows = (piece.end() - piece.start()) / width;
        Tensor left =
            factors.left().narrow(0, (piece.start() - piece.slot().offset()) / width, rows);
        Tensor.call(
            "addmm_",
            piece.sum().reshape(rows, width),
            left,
            factors.right(),
            started ? 1 : 0,
            each.factor());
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

  /** The padding between parameters has zero weights and gradients, so a run may cross it. */
  private void extendRuns(Run next) {
    Run last = runs.isEmpty() ? null : runs.get(runs.size() - 1);
    if (last != null
        && last.step() == next.step()
        && next.start() - last.end() < SharedWeights.ALIGNMENT) {
      runs.set(runs.size() - 1, new Run(last.start(), next.end(), next.step()));
    } else {
      runs.add(next);
    }
  }

  private Views views(Run run) {
    boolean whole =
        run.start() == pieces.get(0).start() && run.end() == pieces.get(pieces.size() - 1).end();
    return whole ? all : views(run.start(), run.end());
  }

  private Views views(long start, long end) {
    UnaryOperator<Tensor> part = flat -> flat.narrow(0, start, end - start);
    return new Views(
        part.apply(shared.weights), part.apply(shared.gradient), shared.state.map(part));
  }
}
