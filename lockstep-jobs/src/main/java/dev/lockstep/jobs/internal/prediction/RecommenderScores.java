package dev.lockstep.jobs.internal.prediction;

import dev.lockstep.internal.Require;
import dev.lockstep.model.internal.files.LoadedRecommender;
import dev.lockstep.model.internal.recommend.RankMetric;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Scores a recommender on the last event of each user who has two or more, beside popularity. An
 * item that it does not know is a miss.
 */
public final class RecommenderScores {
  private final SavedRecommender run;
  private final List<RankMetric> metrics;
  private final List<RankMetric.Tally> own;
  private final List<RankMetric.Tally> popular;
  private long users;

  public RecommenderScores(SavedRecommender run) {
    this.run = run;
    metrics = RankMetric.read(run.metrics(), run.model().spec.catalogue().size());
    own = metrics.stream().map(RankMetric::newState).toList();
    popular = metrics.stream().map(RankMetric::newState).toList();
    run.forEachBatch(LoadedRecommender.BATCH, this::score);
    Require.that(users > 0, "no user has two events: one to predict, and one before it");
  }

  public long users() {
    return users;
  }

  public Map<String, Double> values() {
    Map<String, Double> values = new LinkedHashMap<>();
    IntStream.range(0, metrics.size())
        .forEach(i -> values.put(metrics.get(i).name(), own.get(i).value()));
    IntStream.range(0, metrics.size())
        .forEach(i -> values.put("popularity_" + metrics.get(i).name(), popular.get(i).value()));
    return values;
  }

  private Runnable score(SavedRecommender.Users batch) {
    LoadedRecommender model = run.model();
    List<Integer> scored =
        IntStream.range(0, batch.names().size())
            .filter(i -> batch.events().get(i).length > 1)
            .boxed()
            .toList();
    List<Integer> ranked =
        scored.stream()
            .filter(i -> batch.histories().get(i).items().length > 0 && target(batch, i) >= 0)
            .toList();
    List<RankMetric.Tally> found = metrics.stream().map(RankMetric::newState).toList();
    if (!ranked.isEmpty()) {
      model.rank(
          ranked.stream().map(batch.histories()::get).toList(),
          ranked.stream().mapToLong(i -> target(batch, i)).toArray(),
          RankMetric.listed(metrics),
          found);
    }
    return () -> {
      IntStream.range(0, own.size()).forEach(i -> own.get(i).merge(found.get(i).snapshot()));
      for (int user : scored) {
        long[] hidden = model.events.repeats() ? new long[0] : batch.histories().get(user).items();
        List<RankMetric.Tally> tallies =
            ranked.contains(user)
                ? popular
                : Stream.concat(own.stream(), popular.stream()).toList();
        if (target(batch, user) >= 0) {
          model.popularity().score(target(batch, user), hidden, tallies);
        } else {
          tallies.forEach(tally -> tally.add(Double.POSITIVE_INFINITY, IntStream.empty()));
        }
      }
      users += scored.size();
    };
  }

  private static long target(SavedRecommender.Users batch, int user) {
    long[] events = batch.events().get(user);
    return events[events.length - 1];
  }
}
