package dev.lockstep.jobs.internal.scoring;

import dev.lockstep.model.internal.columns.ClassLabel;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The answers for a label of several classes. Those with the most training rows are listed, and the
 * rest share the place after them with any labels that training never saw.
 */
public final class ClassTally implements LabelTally {
  private static final int MOST_CLASSES = 30;
  private static final int MOST_BINS = 1 << 11;

  private final List<Integer> listed;
  private final double[][] confusion;
  private final List<ScoreHistogram> againstRest;
  private final ScoreHistogram confidence = new ScoreHistogram(MOST_BINS);

  ClassTally(ClassLabel label) {
    listed =
        IntStream.range(0, label.classes().size())
            .boxed()
            .sorted(Comparator.comparing(each -> -label.counts().get(each)))
            .limit(MOST_CLASSES)
            .sorted()
            .toList();
    confusion = new double[listed.size() + 1][listed.size() + 1];
    againstRest = listed.stream().map(each -> new ScoreHistogram(MOST_BINS)).toList();
  }

  @Override
  public void add(double[] answer, double actual, double weight) {
    int truth = (int) actual;
    int predicted = ClassLabel.likeliest(answer);
    confusion[placeOf(truth)][placeOf(predicted)] += weight;
    confidence.add(answer[predicted], predicted == truth, weight);
    for (int place = 0; place < listed.size(); place++) {
      int each = listed.get(place);
      againstRest.get(place).add(answer[each], each == truth, weight);
    }
  }

  /** The numbers of the classes that have a place of their own. */
  public List<Integer> listed() {
    return listed;
  }

  /** The weight of the rows, by the places of their actual and then their predicted class. */
  public double[][] confusion() {
    return confusion;
  }

  /** For each listed class, its probabilities, with its own rows as the positives. */
  public List<ScoreHistogram> againstRest() {
    return againstRest;
  }

  /** The likeliest class's probabilities, with the rows where that is right as the positives. */
  public ScoreHistogram confidence() {
    return confidence;
  }

  private int placeOf(int number) {
    int place = Collections.binarySearch(listed, number);
    return place >= 0 ? place : listed.size();
  }
}
