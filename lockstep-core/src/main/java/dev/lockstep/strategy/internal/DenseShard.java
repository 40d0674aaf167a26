package dev.lockstep.strategy.internal;

import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.UnaryOperator;

/** The slice of the flat buffer that one replica updates. */
final class DenseShard {
  /** Neighbouring pieces that are used and equally old: one call updates them all. */
  private record Run(long start, long end, long step) {}

  interface Updater {
    void update(Tensor weights, Tensor gradient, Tensors state, long step);
  }

  private record Views(Tensor weights, Tensor gradient, Tensors state) {}

  private final SharedWeights shared;
  private final Slice slice;
  private final List<Slice.Piece> pieces;
  private final List<Run> runs = new ArrayList<>();
  private final Views all;

  /** The views live in the current scope. */
  DenseShard(SharedWeights shared, int replica, int replicas) {
    this.shared = shared;
    slice = new Slice(shared, shared.slots, replica, replicas);
    pieces = slice.pieces;
    all =
        pieces.isEmpty()
            ? views(0, 0)
            : views(pieces.get(0).start(), pieces.get(pieces.size() - 1).end());
  }

  Slice slice() {
    return slice;
  }

  /** Notes what the next update changes. */
  void select(BitSet used) {
    runs.clear();
    for (Slice.Piece piece : pieces) {
      if (used.get(piece.slot().index())) {
        extendRuns(new Run(piece.start(), piece.end(), shared.updates[piece.slot().index()] + 1));
      }
    }
  }

  /** See {@link Shards#measure}. */
  double measure(BitSet used) {
    select(used);
    double squares = 0;
    for (Run run : runs) {
      Tensor gradient = views(run).gradient();
      squares += gradient.dot(gradient).item();
    }
    return squares;
  }

  void update(double clip, double rate) {
    forEachRun(
        (weights, gradient, state, step) ->
            shared.optimizer.update(
                weights, clip == 1 ? gradient : gradient.mulInPlace(clip), state, step, rate));
  }

  void forEachRun(Updater updater) {
    for (Run run : runs) {
      Views views = views(run);
      updater.update(views.weights(), views.gradient(), views.state(), run.step());
    }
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
