package dev.lockstep.jobs.internal.tuning;

import dev.lockstep.internal.Seeds;
import dev.lockstep.jobs.internal.settings.Dimension;
import dev.lockstep.jobs.internal.settings.TuneSection;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The trials so far, and which comes next. Every rank has a copy, and makes the same changes to it
 * in the same order, from one thread. A trial's thread may ask about those that have ended.
 */
final class Search {
  /** So many trials are drawn evenly before any learns from the others. */
  private static final int EXPLORING = 5;

  private static final int INFORMED_DRAWS = 10;

  /** A space in which so many draws for each trial so far find nothing new has been used up. */
  private static final int DRAWS_PER_TRIAL = 30;

  final SearchMetric metric;
  private final TuneSection tune;
  private final Map<String, String> own;
  private final Map<Integer, Trial.Proposal> runningByRank = new HashMap<>();
  private volatile List<Trial> ranked = List.of();
  private boolean usedUp;

  /** {@code own} are the values that the job itself has for the keys of the space. */
  Search(TuneSection tune, SearchMetric metric, Map<String, String> own) {
    this.tune = tune;
    this.metric = metric;
    this.own = own;
  }

  /** Those that have ended, the best first. */
  List<Trial> ranked() {
    return ranked;
  }

  Optional<Trial> best() {
    return ranked.stream().findFirst().filter(trial -> trial.state() == Trial.State.COMPLETE);
  }

  /** Whether no trial that has ended is better. */
  boolean isLeading(Trial trial) {
    return trial.state() == Trial.State.COMPLETE
        && best().map(best -> metric.ranking().compare(trial, best) <= 0).orElse(true);
  }

  /**
   * Never the job as it stands, which the result must be no worse than, and never by a score that a
   * threshold will change.
   */
  boolean prunes(int number, Trial.Point now) {
    return tune.prunes()
        && number > 1
        && !metric.awaitsThreshold()
        && MedianPruner.prunes(now, ranked);
  }

  boolean isRunning() {
    return !runningByRank.isEmpty();
  }

  boolean isUsedUp() {
    return usedUp;
  }

  /** What a trial sets in the job. The values of the first only describe the job as it stands. */
  Map<String, String> changes(Trial.Proposal proposal) {
    Map<String, String> changes = new HashMap<>(metric.changes());
    changes.putAll(proposal.number() == 1 ? Map.of() : proposal.values());
    return changes;
  }

  /**
   * Gives a rank the first trial that nobody has had, unless it is busy or none is left. Once the
   * {@code seconds} so far have used up the time, only the job as it stands is left.
   */
  Optional<Trial.Proposal> start(int rank, double seconds) {
    if (runningByRank.containsKey(rank) || usedUp) {
      return Optional.empty();
    }
    Duration time = tune.time();
    boolean late = time != null && seconds >= time.toMillis() / 1e3;
    Set<Integer> taken = proposals().map(Trial.Proposal::number).collect(Collectors.toSet());
    Optional<Trial.Proposal> next =
        IntStream.rangeClosed(1, late ? 1 : tune.trials())
            .filter(number -> !taken.contains(number))
            .boxed()
            .findFirst()
            .flatMap(this::propose);
    next.ifPresent(proposal -> runningByRank.put(rank, proposal));
    return next;
  }

  void end(int rank, Trial trial) {
    runningByRank.remove(rank);
    include(List.of(trial));
  }

  /** For trials that have ended. */
  void include(List<Trial> trials) {
    ranked = Stream.concat(ranked.stream(), trials.stream()).sorted(metric.ranking()).toList();
  }

  private Stream<Trial.Proposal> proposals() {
    return Stream.concat(ranked.stream().map(Trial::proposal), runningByRank.values().stream());
  }

  private Optional<Trial.Proposal> propose(int number) {
    if (number == 1) {
      return Optional.of(new Trial.Proposal(1, own));
    }
    Set<Map<String, String>> tried =
        proposals().map(Trial.Proposal::values).collect(Collectors.toSet());
    Optional<Map<String, String>> fresh =
        draws(new Random(Seeds.derive(tune.seed(), Seeds.Use.TRIALS, number)), tried.size())
            .map(tune.space()::valuesAt)
            .filter(values -> !tried.contains(values))
            .findFirst();
    usedUp = fresh.isEmpty();
    return fresh.map(values -> new Trial.Proposal(number, values));
  }

  private Stream<double[]> draws(Random random, int tried) {
    List<Dimension> dimensions = List.copyOf(tune.space().dimensions().values());
    Stream<double[]> even =
        Stream.generate(
                () -> DoubleStream.generate(random::nextDouble).limit(dimensions.size()).toArray())
            .limit((tried + 1L) * DRAWS_PER_TRIAL);
    if (tune.sampler() == TuneSection.Sampler.RANDOM
        || ranked.size() < EXPLORING
        || best().isEmpty()) {
      return even;
    }
    ParzenSampler sampler =
        new ParzenSampler(
            dimensions,
            ranked.stream()
                .map(trial -> tune.space().positionOf(trial.proposal().values()))
                .toList());
    return Stream.concat(Stream.generate(() -> sampler.draw(random)).limit(INFORMED_DRAWS), even);
  }
}
