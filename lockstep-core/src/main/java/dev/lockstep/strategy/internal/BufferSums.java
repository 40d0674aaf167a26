package dev.lockstep.strategy.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.comm.Reduction;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Require;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Adds up the buffers' updates over all ranks, and leaves every rank with the same buffers. */
final class BufferSums {
  private final Group group;
  private final Module model;

  BufferSums(Group group, Module model) {
    this.group = group;
    this.model = model;
  }

  /** Call it inside a call of the group. Returns what applies the totals, outside one. */
  Runnable add(Map<Integer, BufferUpdates.Update> own, List<Closing> ranks) {
    Map<Integer, Integer> lengths = new TreeMap<>();
    for (Closing rank : ranks) {
      rank.buffers()
          .forEach(
              (index, length) ->
                  Require.that(
                      lengths.computeIfAbsent(index, first -> length).equals(length),
                      "the updates of one buffer differ in length"));
    }
    if (lengths.isEmpty()) {
      return () -> {};
    }
    Tensor sums =
        Tensor.of(
            lengths.entrySet().stream()
                .flatMapToDouble(
                    each ->
                        Arrays.stream(
                            own.containsKey(each.getKey())
                                ? own.get(each.getKey()).sums()
                                : new double[each.getValue()]))
                .toArray());
    group.transport().allReduce(sums, Reduction.SUM);
    double[] all = sums.toDoubleArray();
    Map<Integer, double[]> totals = new TreeMap<>();
    int at = 0;
    for (Map.Entry<Integer, Integer> each : lengths.entrySet()) {
      totals.put(each.getKey(), Arrays.copyOfRange(all, at, at + each.getValue()));
      at += each.getValue();
    }
    return () -> apply(own, totals, ranks);
  }

  /**
   * Only a rank that asked for a change has the code for it. Where one did not, as with no rows,
   * the first that did makes the change and sends its buffers.
   */
  private void apply(
      Map<Integer, BufferUpdates.Update> own, Map<Integer, double[]> totals, List<Closing> ranks) {
    Map<Integer, List<Integer>> byMaker = new TreeMap<>();
    for (int index : totals.keySet()) {
      int[] askers =
          IntStream.range(0, ranks.size())
              .filter(rank -> ranks.get(rank).buffers().containsKey(index))
              .toArray();
      byMaker
          .computeIfAbsent(
              askers.length == ranks.size() ? -1 : askers[0], maker -> new ArrayList<>())
          .add(index);
    }
    byMaker.forEach(
        (maker, indices) -> {
          if (maker < 0 || maker == group.rank()) {
            indices.forEach(
                index -> requireNonNull(own.get(index)).change().accept(totals.get(index)));
          }
          if (maker >= 0) {
            group.overwrite(model.buffers().values().stream().map(Buffer::tensor).toList(), maker);
          }
        });
  }
}
