package dev.lockstep.jobs.internal.scoring;

import dev.lockstep.internal.Decimals;
import dev.lockstep.internal.Setting;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.ToDoubleFunction;

/**
 * How one label gets its threshold.
 *
 * @param value the threshold that is given, or the precision or recall to reach
 */
public record ThresholdRule(Kind kind, double value) {
  /** The keys of a rule that is a map. */
  static final List<String> FLOORS = List.of("precision", "recall");

  private static final List<String> METRICS = List.of("f1", "accuracy", "balanced_accuracy");

  /** Sums of weights that should be equal may differ by rounding. */
  private static final double TOLERANCE = 1e-12;

  /** The threshold is given, makes a metric highest, or has one reach a value. */
  public enum Kind {
    GIVEN,
    F1,
    ACCURACY,
    BALANCED_ACCURACY,
    PRECISION,
    RECALL
  }

  static ThresholdRule read(Setting setting) {
    if (setting.isMap()) {
      List<String> given = FLOORS.stream().filter(key -> setting.get(key).isPresent()).toList();
      setting.rejectUnknownKeys();
      if (given.size() != 1) {
        throw setting.error("takes either precision or recall, such as {recall: 0.9}");
      }
      Setting floor = setting.get(given.get(0));
      if (floor.number() <= 0 || floor.number() > 1) {
        throw floor.error("must be above 0 and at most 1, not " + floor.text());
      }
      return new ThresholdRule(kindOf(given.get(0)), floor.number());
    }
    String text = setting.text();
    if (FLOORS.contains(text)) {
      throw setting.error("needs the " + text + " to reach, such as {" + text + ": 0.9}");
    } else if (!text.matches("(?s)[-+.0-9].*")) {
      return new ThresholdRule(kindOf(setting.choice(METRICS)), 0);
    } else if (setting.number() <= 0 || setting.number() >= 1) {
      throw setting.error("is a probability, and must be above 0 and below 1, not " + text);
    }
    return new ThresholdRule(Kind.GIVEN, setting.number());
  }

  private static Kind kindOf(String name) {
    return Kind.valueOf(name.toUpperCase(Locale.ROOT));
  }

  public boolean isGiven() {
    return kind == Kind.GIVEN;
  }

  /**
   * The best point or, if none reaches the precision, the most precise. Of equals, the nearest to
   * one half. Empty unless the rows have both classes.
   */
  public Optional<OperatingPoint> choose(ScoreHistogram scores) {
    List<OperatingPoint> points =
        scores.points().stream()
            .filter(point -> point.low() < point.high())
            .filter(point -> point.positives() > 0 && point.negatives() > 0)
            .toList();
    for (ToDoubleFunction<OperatingPoint> aim : aims()) {
      double best =
          points.stream().mapToDouble(aim).filter(Double::isFinite).max().orElse(Double.NaN);
      points = points.stream().filter(each -> aim.applyAsDouble(each) >= best - TOLERANCE).toList();
    }
    return points.stream()
        .min(Comparator.comparingDouble(each -> Math.abs(each.threshold() - 0.5)));
  }

  /** Whether the point has the precision or recall that was asked for, if one was. */
  boolean isMetBy(OperatingPoint point) {
    return switch (kind) {
      case PRECISION -> point.precision() >= value - TOLERANCE;
      case RECALL -> point.recall() >= value - TOLERANCE;
      default -> true;
    };
  }

  /** What to make highest. Each settles the ties of those before it. */
  private List<ToDoubleFunction<OperatingPoint>> aims() {
    return switch (kind) {
      case GIVEN -> List.of();
      case F1 -> List.of(OperatingPoint::f1);
      case ACCURACY -> List.of(OperatingPoint::accuracy);
      case BALANCED_ACCURACY -> List.of(OperatingPoint::balancedAccuracy);
      case PRECISION -> reaching(OperatingPoint::precision, OperatingPoint::recall);
      case RECALL -> reaching(OperatingPoint::recall, OperatingPoint::precision);
    };
  }

  private List<ToDoubleFunction<OperatingPoint>> reaching(
      ToDoubleFunction<OperatingPoint> floored, ToDoubleFunction<OperatingPoint> other) {
    return List.of(point -> Math.min(value, floored.applyAsDouble(point)), other, floored);
  }

  /** Such as "the best F1". */
  public String aim() {
    return switch (kind) {
      case GIVEN -> "the given threshold";
      case F1 -> "the best F1";
      case ACCURACY -> "the best accuracy";
      case BALANCED_ACCURACY -> "the best balanced accuracy";
      case PRECISION, RECALL ->
          "a " + Setting.spell(kind) + " of at least " + Decimals.exact(value);
    };
  }
}
