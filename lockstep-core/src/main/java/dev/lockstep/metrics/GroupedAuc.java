package dev.lockstep.metrics;

import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The mean of each group's own AUC, weighted by its rows. It keeps every row. */
final class GroupedAuc implements Metric.State {
  /** The group, label and score of each row. */
  private final Numbers rows = new Numbers();

  @Override
  public void add(Tensor output, Tensor labels) {
    Require.that(
        labels.dim() == 2 && labels.size(1) == 2,
        "group_auc takes labels of shape [rows, 2], each a class and a group, not " + labels);
    Tensor classes = labels.select(1, 0);
    Predictions batch = new Predictions(output, classes);
    double[] groups =
        labels.select(1, 1).maskedSelect(classes.ne(Predictions.IGNORED)).toDoubleArray();
    Require.that(batch.classes == 2, "group_auc needs two classes, not " + batch.classes);
    for (int row = 0; row < batch.count; row++) {
      rows.add(groups[row], batch.label(row), batch.logOdds(row));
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
    Map<Double, List<Numbers>> groups = new TreeMap<>();
    for (int at = 0; at < rows.size(); at += 3) {
      groups
          .computeIfAbsent(rows.get(at), group -> List.of(new Numbers(), new Numbers()))
          .get((int) rows.get(at + 1))
          .add(rows.get(at + 2));
    }
    double sum = 0;
    double weight = 0;
    for (List<Numbers> group : groups.values()) {
      double[] negatives = Arrays.stream(group.get(0).toArray()).sorted().toArray();
      double[] positives = Arrays.stream(group.get(1).toArray()).sorted().toArray();
      if (negatives.length > 0 && positives.length > 0) {
        double size = (double) negatives.length + positives.length;
        sum += size * Ranking.auc(positives, negatives);
        weight += size;
      }
    }
    return sum / weight;
  }
}
