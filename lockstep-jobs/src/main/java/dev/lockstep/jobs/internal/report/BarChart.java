package dev.lockstep.jobs.internal.report;

import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.stream.DoubleStream;

/** Named values as level bars from a common zero. It is a table, so that long names can wrap. */
final class BarChart {
  /** {@code error} is the value's standard error. */
  record Bar(String name, double value, double error) {}

  private BarChart() {}

  /** The two names head the columns, and a negative value points left. */
  static Html of(String nameHead, String valueHead, List<Bar> bars) {
    DoubleSummaryStatistics range =
        DoubleStream.concat(DoubleStream.of(0), bars.stream().mapToDouble(Bar::value))
            .filter(Double::isFinite)
            .summaryStatistics();
    double span = Math.max(Double.MIN_NORMAL, range.getMax() - range.getMin());
    List<List<?>> rows = new ArrayList<>();
    for (Bar each : bars) {
      double length = Double.isFinite(each.value()) ? each.value() : 0;
      Html bar =
          Html.of(
              "<div class=\"track\"><i class=\"c%s\" style=\"margin-left:%s%;width:%s%\"></i></div>",
              length < 0 ? 6 : 0,
              percent((Math.min(0, length) - range.getMin()) / span),
              percent(Math.abs(length) / span));
      String error = "± " + Html.rounded(each.error(), span);
      rows.add(List.of(each.name(), Html.rounded(each.value(), span), error, bar));
    }
    return Html.of(
        "<div class=\"bars\">%s</div>",
        Html.table(List.of(nameHead, valueHead, "standard error", ""), rows));
  }

  private static double percent(double share) {
    return Math.round(1000 * share) / 10.0;
  }
}
