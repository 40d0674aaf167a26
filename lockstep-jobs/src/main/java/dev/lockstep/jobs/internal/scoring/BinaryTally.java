package dev.lockstep.jobs.internal.scoring;

/** The probabilities of the positive class, from which the counts at any threshold follow. */
public record BinaryTally(ScoreHistogram scores) implements LabelTally {
  private static final int MOST_BINS = 1 << 14;

  BinaryTally() {
    this(new ScoreHistogram(MOST_BINS));
  }

  @Override
  public void add(double[] answer, double actual, double weight) {
    scores.add(answer[1], actual == 1, weight);
  }
}
