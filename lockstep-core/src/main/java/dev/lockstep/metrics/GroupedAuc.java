package dev.lockstep.metrics;

import dev.lockstep.internal.Require;
import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.Tensor;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** The mean of each group's own AUC, weighted by its rows. It keeps every row. */
final class GroupedAuc extends WeightedState {
  /** The group, label, score and weight of each row. */
  private final Numbers rows = new Numbers();

  @Override
  void add(Tensor output, Tensor labels, RowWeights weights) {
    Require.that(
        labels.dim() == 2 && labels.size(1) == 2,
        "group_auc takes labels of shape [rows, 2], each a class and a group, not " + labels);
    Predictions batch = new Predictions(output, labels.select(1, 0), weights);
    double[] groups = labels.select(1, 1).toDoubleArray();
    Require.that(batch.classes == 2, "group_auc needs two classes, not " + batch.classes);
    for (int row = 0; row < batch.count; row++) {
      rows.add(groups[batch.place(row)], batch.label(row), batch.logOdds(row), batch.weight(row));
    }
  }

  @Override
  public double[] snapshot() {
    return rows.toArray();
  }

  @Override
  public void merge(double[] snapshot) {
    rows.add(snapshot);
  }

  @Override
  public double value() {
    Map<Double, Numbers> groups = new TreeMap<>();
    for (int at = 0; at < rows.size(); at += 4) {
      groups
          .computeIfAbsent(rows.get(at), group -> new Numbers())
          .add(rows.get(at + 1), rows.get(at + 2), rows.get(at + 3));
    }
    double sum = 0;
    double total = 0;
    for (Numbers group : groups.values()) {
      int count = group.size() / 3;
      IntToDoubleFunction weights = row -> group.get(3 * row + 2);
      double auc =
          new RankedScores(
                  count, row -> group.get(3 * row) == 1, row -> group.get(3 * row + 1), weights)
              .auc();
      if (!Double.isNaN(auc)) {
        double weight = IntStream.range(0, count).mapToDouble(weights).sum();
        sum += weight * auc;
        total += weight;
      }
    }
    return sum / total;
  }
}
