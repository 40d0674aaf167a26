package dev.lockstep.jobs.internal.report;

import dev.lockstep.internal.Decimals;
import java.math.BigDecimal;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.DoubleStream;

/** One side of a chart: from one multiple of a round step to another. */
record Axis(long first, long last, BigDecimal step) {
  /** With about so many steps, none of which is under {@code least}. */
  static Axis over(DoubleStream values, int steps, double least) {
    DoubleSummaryStatistics range = values.summaryStatistics();
    double span = range.getMax() - range.getMin();
    double size = Math.max(Math.abs(range.getMin()), Math.abs(range.getMax()));
    double rough = Math.max(least, (span > 1e-9 * size ? span : size > 0 ? size : 1) / steps);
    int power = (int) Math.floor(Math.log10(rough));
    double lead = rough / Math.pow(10, power);
    BigDecimal step =
        BigDecimal.valueOf(lead < 1.2 ? 1 : lead < 2.4 ? 2 : lead < 6 ? 5 : 10, -power)
            .stripTrailingZeros();
    long first = (long) Math.floor(range.getMin() / step.doubleValue() + 1e-6);
    long last = (long) Math.ceil(range.getMax() / step.doubleValue() - 1e-6);
    return new Axis(first, Math.max(first + 1, last), step);
  }

  double low() {
    return first * step.doubleValue();
  }

  double high() {
    return last * step.doubleValue();
  }

  /** How far along it a value is, from 0 to 1. */
  double share(double value) {
    return (value - low()) / (high() - low());
  }

  /** Each tick's value and text, in order. */
  Map<Double, String> ticks() {
    Map<Double, String> ticks = new LinkedHashMap<>();
    for (long tick = first; tick <= last; tick++) {
      BigDecimal value = step.multiply(BigDecimal.valueOf(tick));
      ticks.put(value.doubleValue(), tick == 0 ? "0" : Decimals.written(value));
    }
    return ticks;
  }

  /** The characters of the longest tick. */
  int textWidth() {
    return ticks().values().stream().mapToInt(String::length).max().orElse(0);
  }
}
