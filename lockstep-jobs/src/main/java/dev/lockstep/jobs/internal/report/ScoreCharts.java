package dev.lockstep.jobs.internal.report;

import dev.lockstep.jobs.internal.report.Chart.Point;
import dev.lockstep.jobs.internal.report.Chart.Style;
import dev.lockstep.jobs.internal.scoring.OperatingPoint;
import dev.lockstep.jobs.internal.scoring.ScoreHistogram;
import java.util.List;
import java.util.function.DoubleBinaryOperator;
import java.util.function.Function;

/** The ROC, precision-recall and calibration charts of predicted probabilities. */
final class ScoreCharts {
  private static final int CALIBRATION_GROUPS = 10;

  private final Chart roc =
      new Chart("ROC curve", "false positive rate", "recall").ofShares().withDiagonal("chance");
  private final Chart precision =
      new Chart("Precision-recall curve", "recall", "precision").ofShares();

  /** {@code points} are all of one class against the rest. The names go in the charts' keys. */
  void add(List<OperatingPoint> points, Style style, String rocName, String precisionName) {
    roc.add(rocName, style, points.stream().map(ScoreCharts::onRoc).toList());
    precision.add(precisionName, style, points.stream().map(ScoreCharts::onPrecision).toList());
  }

  /** Rings the point that the model decides at, and draws the precision of a guess. */
  void mark(OperatingPoint point, String name) {
    add(List.of(point), Style.RING, name, name);
    double share = point.positiveShare();
    precision.add("chance", Style.REFERENCE, List.of(new Point(0, share), new Point(1, share)));
  }

  Html html() {
    return Html.of("%s%s", roc.html(), precision.html());
  }

  static Html calibration(ScoreHistogram scores, String acrossName, String upName) {
    List<Point> points =
        scores.quantiles(CALIBRATION_GROUPS).stream()
            .map(bin -> new Point(bin.probability(), bin.positives() / bin.weight()))
            .toList();
    return new Chart("Calibration", acrossName, upName)
        .add("tenths of the rows", Style.LINE, points)
        .withDiagonal("perfect")
        .html();
  }

  /** The area under the ROC curve of these points. */
  static double auc(List<OperatingPoint> points) {
    return area(points, ScoreCharts::onRoc, (before, after) -> (before + after) / 2);
  }

  /** The area under their steps of precision. */
  static double averagePrecision(List<OperatingPoint> points) {
    return area(points, ScoreCharts::onPrecision, (before, after) -> after);
  }

  private static double area(
      List<OperatingPoint> points,
      Function<OperatingPoint, Point> curve,
      DoubleBinaryOperator height) {
    double sum = points.size() > 1 ? 0 : Double.NaN;
    for (int i = 1; i < points.size(); i++) {
      Point before = curve.apply(points.get(i - 1));
      Point after = curve.apply(points.get(i));
      sum += (after.x() - before.x()) * height.applyAsDouble(before.y(), after.y());
    }
    return sum;
  }

  private static Point onRoc(OperatingPoint point) {
    return new Point(point.falsePositiveRate(), point.recall());
  }

  private static Point onPrecision(OperatingPoint point) {
    return new Point(point.recall(), point.precision());
  }
}
