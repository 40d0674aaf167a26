package dev.lockstep.jobs.internal.report;

import dev.lockstep.jobs.internal.report.Chart.Point;
import dev.lockstep.jobs.internal.report.Chart.Style;
import dev.lockstep.jobs.internal.scoring.NumberTally.Pair;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.List;

/** How far a regression's answers are from the actual values. */
final class RegressionSection {
  private static final int ABOUT_BARS = 40;

  private RegressionSection() {}

  static Html of(List<Pair> pairs) {
    if (pairs.isEmpty()) {
      return Html.NONE;
    }
    DoubleSummaryStatistics range = pairs.stream().mapToDouble(Pair::predicted).summaryStatistics();
    Chart fit =
        new Chart("Predicted against actual", "actual", "predicted")
            .add(
                "rows",
                Style.DOTS,
                pairs.stream().map(each -> new Point(each.actual(), each.predicted())).toList())
            .withDiagonal("perfect");
    Chart residuals =
        new Chart("Residuals", "predicted", "actual minus predicted")
            .add(
                "rows",
                Style.DOTS,
                pairs.stream().map(each -> new Point(each.predicted(), each.residual())).toList())
            .add(
                "perfect",
                Style.REFERENCE,
                List.of(new Point(range.getMin(), 0), new Point(range.getMax(), 0)));
    return Html.figures(fit.html(), residuals.html(), histogram(pairs));
  }

  /** The least error that this share of the rows' weight is within. */
  static double errorWithin(List<Pair> pairs, double share) {
    double left = share * weightOf(pairs);
    double error = Double.NaN;
    for (Pair pair :
        pairs.stream().sorted(Comparator.comparing(each -> Math.abs(each.residual()))).toList()) {
      error = Math.abs(pair.residual());
      left -= pair.weight();
      if (left <= 0) {
        break;
      }
    }
    return error;
  }

  private static Html histogram(List<Pair> pairs) {
    Axis edges = Axis.over(pairs.stream().mapToDouble(Pair::residual), ABOUT_BARS, 0);
    double[] weights = new double[(int) (edges.last() - edges.first())];
    for (Pair pair : pairs) {
      int bar = (int) (edges.share(pair.residual()) * weights.length);
      weights[Math.max(0, Math.min(bar, weights.length - 1))] += pair.weight();
    }
    double total = weightOf(pairs);
    List<Point> outline = new ArrayList<>();
    for (int bar = 0; bar < weights.length; bar++) {
      double from = edges.low() + bar * edges.step().doubleValue();
      double to = from + edges.step().doubleValue();
      double height = 100 * weights[bar] / total;
      outline.addAll(
          List.of(
              new Point(from, 0),
              new Point(from, height),
              new Point(to, height),
              new Point(to, 0)));
    }
    return new Chart("Spread of the residuals", "actual minus predicted", "% of the rows")
        .add("", Style.AREA, outline)
        .html();
  }

  private static double weightOf(List<Pair> pairs) {
    return pairs.stream().mapToDouble(Pair::weight).sum();
  }
}
