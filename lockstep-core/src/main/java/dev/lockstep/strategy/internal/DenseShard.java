package dev.lockstep.strategy.internal;

import dev.lockstep.internal.Share;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;

/** One replica's slice of the flat buffer. */
final class DenseShard implements Shard {
  /** Neighbouring parameters that are used and equally old: one call updates them all. */
  private record Run(long start, long end, long step) {
    Tensor of(Tensor flat) {
      return flat.narrow(0, start, end - start);
    }
  }

  private final SharedWeights shared;
  private final long start;
  private final long end;
  private final List<SharedWeights.Slot> slots;
  private final List<Run> runs = new ArrayList<>();

  DenseShard(SharedWeights shared, int replica, int replicas) {
    this.shared = shared;
    Share lines = Share.of(shared.weights.numel() / SharedWeights.ALIGNMENT, replica, replicas);
    long first = lines.start() * SharedWeights.ALIGNMENT;
    long last = lines.end() * SharedWeights.ALIGNMENT;
    slots =
        shared.slots.stream()
            .filter(
                slot ->
                    Math.max(first, slot.offset()) < Math.min(last, slot.offset() + slot.length()))
            .toList();
    start = first;
    end = last;
  }

  @Override
  public double reduce(List<Contribution> contributions) {
    runs.clear();
    for (SharedWeights.Slot slot : slots) {
      long from = Math.max(start, slot.offset());
      long to = Math.min(end, slot.offset() + slot.length());
      if (sum(slot, from, to, contributions)) {
        extendRuns(new Run(from, to, shared.updates[slot.index()] + 1));
      }
    }
    double squares = 0;
    for (Run run : runs) {
      Tensor gradient = run.of(shared.gradient);
      squares += gradient.dot(gradient).item();
    }
    return squares;
  }

  @Override
  public void update(double clip, double rate) {
    for (Run run : runs) {
      Tensor gradient = run.of(shared.gradient);
      if (clip != 1) {
        gradient.mulInPlace(clip);
      }
      shared.optimizer.update(
          run.of(shared.weights), gradient, shared.state.map(run::of), run.step(), rate);
    }
  }

  /** Writes the sum into the flat gradient. False if no worker used the parameter. */
  private boolean sum(
      SharedWeights.Slot slot, long from, long to, List<Contribution> contributions) {
    List<Tensor> parts = new ArrayList<>();
    double[] factors = new double[contributions.size()];
    for (Contribution each : contributions) {
      Tensor whole = each.gradients().dense(slot.index());
      if (whole != null) {
        factors[parts.size()] = each.factor();
        parts.add(
            to - from == slot.length()
                ? whole
                : whole.reshape(-1).narrow(0, from - slot.offset(), to - from));
      }
    }
    if (parts.isEmpty()) {
      return false;
    }
    Tensor sum = shared.gradient.narrow(0, from, to - from).reshape(parts.get(0).shape());
    // Even slices have a factor of 1, and then the first two take a single pass.
    boolean paired = parts.size() > 1 && factors[0] == 1;
    if (paired) {
      Tensor.call("add.out", parts.get(0), parts.get(1), factors[1], sum);
    } else {
      Tensor.call("mul.out", parts.get(0), Tensor.scalar(factors[0]), sum);
    }
    for (int i = paired ? 2 : 1; i < parts.size(); i++) {
      sum.addInPlace(parts.get(i), factors[i]);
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
}
