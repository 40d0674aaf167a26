package dev.lockstep.jobs.internal.tuning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.jobs.internal.settings.JobTemplate;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.settings.TuneSection;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SearchTest {
  private static final SearchMetric ERROR = new SearchMetric("val_rmse", false, false, Map.of());
  private static final String SPACE =
      """
      space: {optimizer.lr: {low: 1e-5, high: 1, log: true}, model.dropout: {low: 0, high: 0.9},
        model.embedding_dim: {low: 2, high: 5}, model.hidden: [[8], [16, 8], [32]]}""";

  private static Search search(String tune) {
    String job = "data: {train: t.csv, label: y}\nmodel: mlp\ntune: {" + tune + "}";
    JobText text = new JobText("job.yaml", job);
    TuneSection section = TuneSection.read(text, new JobTemplate(text, Path.of("")));
    Map<String, String> own =
        Map.of(
            "optimizer.lr",
            "1",
            "model.dropout",
            "0",
            "model.embedding_dim",
            "2",
            "model.hidden",
            "[8]");
    return new Search(section, ERROR, own);
  }

  /** 0 at a rate of 0.001, a dropout of 0.6 and two layers. */
  private static double error(Map<String, String> values) {
    return Math.abs(Math.log10(Double.parseDouble(values.get("optimizer.lr"))) + 3)
        + 4 * Math.abs(Double.parseDouble(values.getOrDefault("model.dropout", "0.6")) - 0.6)
        + (values.getOrDefault("model.hidden", ",").contains(",") ? 0 : 0.5);
  }

  /** Runs a search with so many trials under way at a time. */
  private static List<Trial> run(String tune, int ranks) {
    Search search = search(tune);
    do {
      Map<Integer, Trial.Proposal> started = new HashMap<>();
      IntStream.range(0, ranks)
          .forEach(rank -> search.start(rank, 0).ifPresent(next -> started.put(rank, next)));
      if (started.isEmpty()) {
        return search.ranked();
      }
      started.forEach(
          (rank, next) -> search.end(rank, complete(next, error(next.values()), List.of())));
    } while (true);
  }

  private static Trial complete(Trial.Proposal proposal, double error, List<Trial.Point> curve) {
    return new Trial(
        proposal, Trial.State.COMPLETE, Map.of(ERROR.name(), error), curve, 1, 1, List.of(), null);
  }

  private static double meanBest(String sampler) {
    return IntStream.range(0, 30)
        .mapToObj(
            seed -> run("trials: 30, seed: %d, sampler: %s, %s".formatted(seed, sampler, SPACE), 1))
        .mapToDouble(trials -> ERROR.in(trials.get(0).metrics()))
        .average()
        .orElseThrow();
  }

  @Test
  void learningFromEarlierTrialsBeatsRandomDraws() {
    assertThat(meanBest("tpe")).isLessThan(0.7 * meanBest("random"));
  }

  @Test
  void randomDrawsCoverTheirRangesEvenlyAndAreTheSameOnAnyNumberOfRanks() {
    String tune = "trials: 400, sampler: random, " + SPACE;
    List<Trial> trials = run(tune, 1);
    assertThat(run(tune, 7)).isEqualTo(trials);
    Function<String, List<String>> drawn =
        key -> trials.stream().map(trial -> trial.proposal().values().get(key)).toList();
    for (String width : List.of("2", "3", "4", "5")) {
      assertThat(Collections.frequency(drawn.apply("model.embedding_dim"), width))
          .isBetween(75, 125);
    }
    List<Double> rates = drawn.apply("optimizer.lr").stream().map(Double::valueOf).toList();
    assertThat(rates).allMatch(rate -> rate >= 1e-5 && rate <= 1);
    assertThat(rates.stream().filter(rate -> rate < 1e-4).count()).isBetween(55L, 105L);
  }

  @Test
  void aSmallSpaceIsTriedAsAGridAndThenTheSearchEnds() {
    List<Trial> trials =
        run(
            "trials: 50, space: {optimizer.lr: [0.1, 0.01], model.dropout: {low: 0.1, high: 0.35, step: 0.1}}",
            3);
    assertThat(trials.stream().filter(trial -> trial.number() > 1))
        .map(trial -> String.join(" ", trial.proposal().values().values()))
        .containsExactlyInAnyOrder(
            "0.1 0.1", "0.1 0.2", "0.1 0.3", "0.01 0.1", "0.01 0.2", "0.01 0.3");
  }

  @Test
  void aKeyIsLeftOutForATypeThatLacksIt() {
    String space =
        "space: {optimizer.lr: [1], optimizer.type: [adam, sgd], optimizer.momentum: [0.5, 0.9]}";
    assertThat(run(space, 1).stream().filter(trial -> trial.number() > 1))
        .map(trial -> String.join(" ", trial.proposal().values().values()))
        .containsExactlyInAnyOrder("1 adam", "1 sgd 0.5", "1 sgd 0.9");
  }

  @Test
  void aTrialIsPrunedBelowTheMedianAtTheSameShareOfItsSteps() {
    Function<Integer, Trial> trial =
        level ->
            complete(
                new Trial.Proposal(level, Map.of()),
                0,
                List.of(new Trial.Point(0.1, level), new Trial.Point(0.6, 10 + level)));
    List<Trial> ended = Stream.of(1, 2, 3).map(trial).toList();
    assertThat(MedianPruner.prunes(new Trial.Point(0.5, 1.9), ended)).isTrue();
    assertThat(MedianPruner.prunes(new Trial.Point(0.5, 2), ended)).isFalse();
    assertThat(MedianPruner.prunes(new Trial.Point(0.9, 11), ended))
        .as("after they ended")
        .isTrue();
    assertThat(MedianPruner.prunes(new Trial.Point(0.1, 0), ended)).as("in the warm-up").isFalse();
    assertThat(MedianPruner.prunes(new Trial.Point(0.5, 0), ended.subList(0, 2))).isFalse();
  }
}
