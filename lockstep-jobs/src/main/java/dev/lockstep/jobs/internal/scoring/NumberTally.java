package dev.lockstep.jobs.internal.scoring;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** A regression's answers: all of them, or of very many, an even sample. */
public final class NumberTally implements LabelTally {
  private static final int MOST_PAIRS = 1 << 15;

  /** One row, in the label's units. */
  public record Pair(double predicted, double actual, double weight) {
    public double residual() {
      return actual - predicted;
    }
  }

  private List<Pair> pairs = new ArrayList<>();
  private long stride = 1;
  private long seen;

  @Override
  public void add(double[] answer, double actual, double weight) {
    if (weight == 0 || !Double.isFinite(answer[0]) || seen++ % stride != 0) {
      return;
    }
    if (pairs.size() == MOST_PAIRS) {
      List<Pair> all = pairs;
      pairs = new ArrayList<>();
      IntStream.range(0, MOST_PAIRS / 2).forEach(half -> pairs.add(all.get(2 * half)));
      stride *= 2;
    }
    pairs.add(new Pair(answer[0], actual, weight));
  }

  public List<Pair> pairs() {
    return pairs;
  }
}
