package dev.lockstep.jobs.internal.settings;

import dev.lockstep.model.internal.cells.Cells;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;

/**
 * The values that a search may give one key, laid out from 0 to 1. A value is its YAML. All ranks
 * must draw the same ones, hence {@link StrictMath}.
 */
public sealed interface Dimension {
  String valueAt(double position);

  /** NaN for a value that is none of these. */
  double positionOf(String value);

  /** Values with no order. */
  record Choices(List<String> values) implements Dimension {
    @Override
    public String valueAt(double position) {
      return values.get(Math.min(values.size() - 1, (int) (position * values.size())));
    }

    @Override
    public double positionOf(String value) {
      return values.contains(value) ? (values.indexOf(value) + 0.5) / values.size() : Double.NaN;
    }

    @Override
    public String toString() {
      return values.toString();
    }
  }

  /**
   * Numbers, both ends included.
   *
   * @param step the distance between them, or 0 for any
   */
  record Interval(double low, double high, boolean log, double step) implements Dimension {
    @Override
    public String valueAt(double position) {
      double scaled = start() + position * (end() - start());
      double value = log ? StrictMath.exp(scaled) : scaled;
      BigDecimal least = BigDecimal.valueOf(low);
      BigDecimal most = BigDecimal.valueOf(high);
      if (step > 0) {
        BigDecimal unit = BigDecimal.valueOf(step);
        BigDecimal steps = BigDecimal.valueOf(Math.round((value - low) / step));
        BigDecimal last = most.subtract(least).divideToIntegralValue(unit);
        return JobYaml.numeral(least.add(unit.multiply(steps.max(BigDecimal.ZERO).min(last))));
      }
      // Digits that move it by less than a hundredth of the range would only be clutter.
      double width = log ? value * Math.min(1, end() - start()) : high - low;
      int decimals = (int) -Math.floor(StrictMath.log10(width / 100));
      BigDecimal rounded = BigDecimal.valueOf(value).setScale(decimals, RoundingMode.HALF_EVEN);
      return JobYaml.numeral(rounded.max(least).min(most));
    }

    @Override
    public double positionOf(String value) {
      double number = Cells.number(value);
      return number >= low && number <= high
          ? (scaled(number) - start()) / (end() - start())
          : Double.NaN;
    }

    @Override
    public String toString() {
      return numeral(low)
          + " to "
          + numeral(high)
          + (step > 0 ? " in steps of " + numeral(step) : "")
          + (log ? ", on a log scale" : "");
    }

    /** Half a step beyond each end, so that the ends are drawn as often as their neighbours. */
    private double start() {
      return scaled(log ? Math.max(low / 2, low - step / 2) : low - step / 2);
    }

    private double end() {
      return scaled(high + step / 2);
    }

    private double scaled(double number) {
      return log ? StrictMath.log(number) : number;
    }

    static String numeral(double number) {
      return JobYaml.numeral(BigDecimal.valueOf(number));
    }
  }
}
