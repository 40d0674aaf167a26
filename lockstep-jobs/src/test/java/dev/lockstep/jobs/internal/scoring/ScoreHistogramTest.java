package dev.lockstep.jobs.internal.scoring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.Packet;
import dev.lockstep.jobs.internal.scoring.ThresholdRule.Kind;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class ScoreHistogramTest {
  private record Scored(double probability, boolean positive) {}

  private static List<Scored> rows(int count) {
    Random random = new Random(0);
    return random
        .doubles(count)
        .mapToObj(probability -> new Scored(probability, random.nextDouble() < probability))
        .toList();
  }

  private static ScoreHistogram of(List<Scored> rows, int mostBins) {
    ScoreHistogram scores = new ScoreHistogram(mostBins);
    rows.forEach(row -> scores.add(row.probability(), row.positive(), 1));
    return scores;
  }

  @Test
  void widenedBinsAreTheSameHoweverTheRowsAreDividedAndTheirCountsAreExact() {
    List<Scored> rows = rows(5000);
    ScoreHistogram merged = of(rows.subList(4970, 5000), 64);
    for (List<Scored> part : List.of(rows.subList(100, 4970), rows.subList(0, 100))) {
      merged.merge(new Packet.Reader(of(part, 64).write(new Packet()).bytes()));
    }
    assertThat(merged.points()).isEqualTo(of(rows, 64).points()).hasSizeBetween(32, 65);
    for (OperatingPoint point : merged.points()) {
      double threshold = point.threshold();
      assertThat(rows.stream().filter(row -> row.positive() && row.probability() > threshold))
          .hasSize((int) point.truePositives());
    }
  }

  @Test
  void eachRuleFindsItsPoint() {
    ScoreHistogram scores = new ScoreHistogram(64);
    String truths = "0001000110";
    for (int row = 0; row < truths.length(); row++) {
      scores.add(0.05 + 0.1 * row, truths.charAt(row) == '1', 1);
    }
    Map.of(
            new ThresholdRule(Kind.F1, 0), 0.7,
            new ThresholdRule(Kind.ACCURACY, 0), 0.7,
            new ThresholdRule(Kind.BALANCED_ACCURACY, 0), 0.7,
            new ThresholdRule(Kind.RECALL, 0.9), 0.3,
            new ThresholdRule(Kind.RECALL, 0.3), 0.7,
            new ThresholdRule(Kind.PRECISION, 0.4), 0.3,
            new ThresholdRule(Kind.PRECISION, 0.9), 0.7)
        .forEach(
            (rule, expected) ->
                assertThat(rule.choose(scores).orElseThrow().threshold())
                    .as(rule.aim())
                    .isEqualTo(expected));
  }

  @Test
  void rowsOfOneClassGiveNoThreshold() {
    ScoreHistogram scores = of(rows(50).stream().filter(Scored::positive).toList(), 64);
    assertThat(new ThresholdRule(Kind.F1, 0).choose(scores)).isEmpty();
  }
}
