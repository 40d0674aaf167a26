package dev.lockstep.jobs.internal.importance;

import dev.lockstep.jobs.internal.scoring.Head;
import dev.lockstep.metrics.Metric;
import dev.lockstep.metrics.internal.OutputMetric;
import dev.lockstep.nn.Loss;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** A criterion's terms by block of rows, and its metrics, with one column shuffled or with none. */
final class BlockTotals {
  /** What one batch adds: each term's sum and weight, and each metric's snapshot. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Part(double[] sums, double[] weights, List<double[]> snapshots) {
    static Part of(List<Loss.Term> terms, List<double[]> snapshots) {
      return new Part(
          terms.stream().mapToDouble(term -> term.sum().item()).toArray(),
          terms.stream().mapToDouble(Loss.Term::weight).toArray(),
          snapshots);
    }
  }

  private final int blocks;
  private final Map<String, Metric.State> states = new LinkedHashMap<>();

  /** By term, and then by block. */
  private final List<double[]> sums = new ArrayList<>();

  private final List<double[]> weights = new ArrayList<>();

  BlockTotals(int blocks, List<Head> heads) {
    this.blocks = blocks;
    for (Head head : heads) {
      for (Metric metric : head.metrics()) {
        states.put(new OutputMetric(head.output(), metric).name(), metric.newState());
      }
    }
  }

  void add(int block, Part part) {
    for (int term = 0; term < part.sums().length; term++) {
      if (term == sums.size()) {
        sums.add(new double[blocks]);
        weights.add(new double[blocks]);
      }
      sums.get(term)[block] += part.sums()[term];
      weights.get(term)[block] += part.weights()[term];
    }
    Iterator<double[]> snapshots = part.snapshots().iterator();
    states.values().forEach(state -> state.merge(snapshots.next()));
  }

  /** NaN if no row has any weight. */
  double value() {
    return weighedTerms().mapToDouble(this::mean).reduce(Double::sum).orElse(Double.NaN);
  }

  /** Leaves out that of a label which none of the rows has. */
  private IntStream weighedTerms() {
    return IntStream.range(0, sums.size())
        .filter(term -> Arrays.stream(weights.get(term)).sum() > 0);
  }

  Map<String, Double> metrics() {
    Map<String, Double> values = new LinkedHashMap<>();
    states.forEach((name, state) -> values.put(name, state.value()));
    return values;
  }

  /** The standard error of this value less that of the same rows {@code unshuffled}. */
  double errorOfRise(BlockTotals unshuffled) {
    double[] residuals = new double[blocks];
    for (int term : weighedTerms().toArray()) {
      double rise = mean(term) - unshuffled.mean(term);
      double weight = Arrays.stream(weights.get(term)).sum();
      for (int block = 0; block < blocks; block++) {
        double own = sums.get(term)[block] - unshuffled.sums.get(term)[block];
        residuals[block] += (own - rise * weights.get(term)[block]) / weight;
      }
    }
    double squares = Arrays.stream(residuals).map(each -> each * each).sum();
    return Math.sqrt(squares * blocks / (blocks - 1));
  }

  private double mean(int term) {
    return Arrays.stream(sums.get(term)).sum() / Arrays.stream(weights.get(term)).sum();
  }
}
