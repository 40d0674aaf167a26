package dev.lockstep.jobs.internal.scoring;

import dev.lockstep.internal.Packet;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The weight of the positive and the negative rows at each predicted probability. It is exact until
 * there are more probabilities than bins, and then the bins widen, evenly in the log-odds. They
 * depend on the rows alone, and not on their order or on who saw them.
 */
public final class ScoreHistogram {
  private static final double NARROWEST_BIN = 0x1p-40;

  /** Beyond those of any double but 0 and 1. */
  private static final double MOST_LOG_ODDS = 750;

  /** Rows of like probabilities. {@code expected} is the positives that those promise. */
  public record Bin(
      double lowest, double highest, double expected, double positives, double negatives) {
    public double weight() {
      return positives + negatives;
    }

    /** The mean of its probabilities. */
    public double probability() {
      return lowest == highest ? lowest : expected / weight();
    }

    Bin plus(Bin other) {
      return new Bin(
          Math.min(lowest, other.lowest),
          Math.max(highest, other.highest),
          expected + other.expected,
          positives + other.positives,
          negatives + other.negatives);
    }
  }

  private final int mostBins;
  private Map<Long, Bin> bins = new HashMap<>();
  private int doublings;

  public ScoreHistogram(int mostBins) {
    this.mostBins = mostBins;
  }

  public void add(double probability, boolean positive, double weight) {
    if (weight > 0 && !Double.isNaN(probability)) {
      double positives = positive ? weight : 0;
      add(new Bin(probability, probability, probability * weight, positives, weight - positives));
    }
  }

  public Packet write(Packet out) {
    out.put(doublings).put(bins.size());
    for (Bin bin : bins.values()) {
      out.put(bin.lowest).put(bin.highest).put(bin.expected).put(bin.positives).put(bin.negatives);
    }
    return out;
  }

  /** Adds what another has written. */
  public void merge(Packet.Reader in) {
    for (long theirs = in.whole(); doublings < theirs; ) {
      widen();
    }
    for (long left = in.whole(); left > 0; left--) {
      add(new Bin(in.number(), in.number(), in.number(), in.number(), in.number()));
    }
  }

  /** Every way to cut the rows, from calling none of them positive to calling all so. */
  public List<OperatingPoint> points() {
    List<Bin> rising = rising();
    double[] missed = new double[rising.size() + 1];
    double[] rejected = new double[rising.size() + 1];
    for (int i = 0; i < rising.size(); i++) {
      missed[i + 1] = missed[i] + rising.get(i).positives;
      rejected[i + 1] = rejected[i] + rising.get(i).negatives;
    }
    int all = rising.size();
    List<OperatingPoint> points = new ArrayList<>();
    for (int below = all; below >= 0; below--) {
      points.add(
          new OperatingPoint(
              below > 0 ? rising.get(below - 1).highest : 0,
              below < all ? rising.get(below).lowest : 1,
              missed[all] - missed[below],
              rejected[all] - rejected[below],
              missed[below],
              rejected[below]));
    }
    return points;
  }

  /** With the rows above this threshold as positive. A bin that it cuts goes by its mean. */
  public OperatingPoint at(double threshold) {
    double[] positives = new double[2];
    double[] negatives = new double[2];
    for (Bin bin : bins.values()) {
      int side = bin.probability() > threshold ? 1 : 0;
      positives[side] += bin.positives;
      negatives[side] += bin.negatives;
    }
    return new OperatingPoint(
        threshold, threshold, positives[1], negatives[1], positives[0], negatives[0]);
  }

  /** The rows in order of probability, in at most so many groups of about equal weight. */
  public List<Bin> quantiles(int groups) {
    List<Bin> rising = rising();
    double total = rising.stream().mapToDouble(Bin::weight).sum();
    Map<Integer, Bin> merged = new TreeMap<>();
    double before = 0;
    for (Bin bin : rising) {
      int group = (int) (groups * (before + bin.weight() / 2) / total);
      merged.merge(Math.min(group, groups - 1), bin, Bin::plus);
      before += bin.weight();
    }
    return List.copyOf(merged.values());
  }

  private List<Bin> rising() {
    return bins.values().stream().sorted(Comparator.comparingDouble(Bin::lowest)).toList();
  }

  private void add(Bin bin) {
    double logOdds = Math.log(bin.lowest / (1 - bin.lowest));
    double finite = Math.max(-MOST_LOG_ODDS, Math.min(MOST_LOG_ODDS, logOdds));
    bins.merge((long) Math.floor(finite / NARROWEST_BIN) >> doublings, bin, Bin::plus);
    while (bins.size() > mostBins) {
      widen();
    }
  }

  private void widen() {
    Map<Long, Bin> narrow = bins;
    bins = new HashMap<>();
    narrow.forEach((key, bin) -> bins.merge(key >> 1, bin, Bin::plus));
    doublings++;
  }
}
