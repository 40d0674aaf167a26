package dev.lockstep.model.internal.recommend;

import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.metrics.Metric;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/**
 * A score of the output that {@link NextItemNetwork} gives in evaluation.
 *
 * @param cutoff how many of the best items count
 * @param items how many there are in all
 */
public record RankMetric(Kind kind, int cutoff, int items) implements Metric {
  public enum Kind {
    HIT,
    NDCG,
    MRR,
    COVERAGE
  }

  public static final int USUAL_CUTOFF = 10;
  private static final Pattern NAME =
      Pattern.compile("(hit|ndcg|coverage)(?:_([1-9]\\d{0,3}))?|mrr");

  /** Those of a job's {@code metrics}. The first decides when to stop. */
  public static List<RankMetric> read(Setting metrics, int items) {
    List<String> names =
        metrics.list().isEmpty()
            ? List.of("ndcg_10", "hit_10", "mrr", "coverage")
            : metrics.texts();
    List<RankMetric> all = new ArrayList<>();
    for (String name : names) {
      Matcher parts = NAME.matcher(name);
      if (!parts.matches()) {
        throw metrics.error(
            "cannot have "
                + Spelling.quote(name)
                + ". Those of next_item are hit_K, ndcg_K, mrr and coverage_K, with K up to 9999.");
      }
      Kind kind =
          parts.group(1) == null ? Kind.MRR : Kind.valueOf(parts.group(1).toUpperCase(Locale.ROOT));
      all.add(
          new RankMetric(
              kind,
              parts.group(2) == null ? USUAL_CUTOFF : Integer.parseInt(parts.group(2)),
              items));
    }
    return all.stream().distinct().toList();
  }

  /** How many of the best items these need to be listed. */
  public static int listed(List<RankMetric> metrics) {
    return metrics.stream()
        .filter(each -> each.kind == Kind.COVERAGE)
        .mapToInt(RankMetric::cutoff)
        .max()
        .orElse(1);
  }

  @Override
  public String name() {
    boolean bare = kind == Kind.MRR || (kind == Kind.COVERAGE && cutoff == USUAL_CUTOFF);
    return Setting.spell(kind) + (bare ? "" : "_" + cutoff);
  }

  @Override
  public boolean higherIsBetter() {
    return true;
  }

  @Override
  public Tally newState() {
    return new Tally();
  }

  /** What one worker has seen. */
  public final class Tally implements State {
    private final BitSet shown = new BitSet();
    private double sum;
    private double users;

    @Override
    public void add(Tensor output, Tensor labels) {
      double[] all = output.toDoubleArray();
      int width = (int) output.size(1);
      for (int start = 0; start < all.length; start += width) {
        add(all[start], Arrays.stream(all, start + 1, start + width).mapToInt(id -> (int) id));
      }
    }

    /** One user, whose held-out item has this rank from 0. */
    public void add(double rank, IntStream best) {
      users++;
      switch (kind) {
        case HIT -> sum += rank < cutoff ? 1 : 0;
        case NDCG -> sum += rank < cutoff ? Math.log(2) / Math.log(rank + 2) : 0;
        case MRR -> sum += 1 / (rank + 1);
        case COVERAGE -> best.limit(cutoff).filter(id -> id >= 0).forEach(shown::set);
      }
    }

    @Override
    public double[] snapshot() {
      return DoubleStream.concat(DoubleStream.of(sum, users), shown.stream().asDoubleStream())
          .toArray();
    }

    @Override
    public void merge(double[] snapshot) {
      sum += snapshot[0];
      users += snapshot[1];
      Arrays.stream(snapshot).skip(2).forEach(id -> shown.set((int) id));
    }

    @Override
    public double value() {
      return kind == Kind.COVERAGE ? (double) shown.cardinality() / items : sum / users;
    }
  }
}
