package dev.lockstep.jobs.internal.report;

import dev.lockstep.internal.Decimals;
import dev.lockstep.jobs.internal.report.Chart.Style;
import dev.lockstep.jobs.internal.scoring.OperatingPoint;
import dev.lockstep.jobs.internal.scoring.ScoreHistogram;
import dev.lockstep.jobs.internal.scoring.ThresholdRule;
import dev.lockstep.model.internal.columns.ClassLabel;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** How well a binary label is ranked, and what each threshold would give. */
final class BinarySection {
  private BinarySection() {}

  static Html of(ClassLabel label, ScoreHistogram scores) {
    List<OperatingPoint> points = scores.points();
    OperatingPoint used = scores.at(label.effectiveThreshold());
    double auc = ScoreCharts.auc(points);
    ScoreCharts charts = new ScoreCharts();
    charts.add(
        points,
        Style.CURVE,
        "AUC " + Html.share(auc),
        "average precision " + Html.share(ScoreCharts.averagePrecision(points)));
    charts.mark(used, "threshold " + Decimals.exact(used.threshold()));
    double[][] counts = {
      {used.trueNegatives(), used.falsePositives()}, {used.falseNegatives(), used.truePositives()}
    };
    ConfusionMatrix confusion = new ConfusionMatrix(label.classes(), counts);
    return Html.of(
        "%s%s%s%s",
        Html.figures(
            charts.html(),
            ScoreCharts.calibration(scores, "predicted probability", "share that is positive")),
        thresholds(label, scores, used),
        confusion.byClass(List.of(auc, auc)),
        confusion.html());
  }

  private static Html thresholds(ClassLabel label, ScoreHistogram scores, OperatingPoint used) {
    Map<Double, Html> notes = new TreeMap<>();
    roundThresholds(used.positiveShare())
        .filter(
            each -> scores.at(each).predictedShare() > 0 && scores.at(each).predictedShare() < 1)
        .forEach(each -> notes.put(each, Html.NONE));
    new ThresholdRule(ThresholdRule.Kind.F1, 0)
        .choose(scores)
        .ifPresent(best -> notes.put(best.threshold(), Html.of("best F1")));
    notes.put(
        used.threshold(),
        Html.of("<b class=\"chosen\">%s</b>", label.threshold() == null ? "default" : "chosen"));
    List<List<?>> rows = new ArrayList<>();
    notes.forEach(
        (threshold, note) -> {
          OperatingPoint at = scores.at(threshold);
          rows.add(
              List.of(
                  Decimals.exact(threshold),
                  Html.percent(at.predictedShare()),
                  Html.share(at.precision()),
                  Html.share(at.recall()),
                  Html.share(at.f1()),
                  Html.share(at.accuracy()),
                  at.falsePositives(),
                  at.falseNegatives(),
                  note));
        });
    List<String> head =
        List.of(
            "threshold",
            "called positive",
            "precision",
            "recall",
            "F1",
            "accuracy",
            "false positives",
            "false negatives",
            "");
    return Html.of(
        "<h3>Thresholds</h3><p>A row is called <q>%s</q> when its probability is above the threshold.</p>%s",
        label.classes().get(1), Html.table(head, rows));
  }

  /** The tenths, and finer ones towards an end where one class is rare. */
  private static DoubleStream roundThresholds(double positiveShare) {
    DoubleStream finer =
        IntStream.rangeClosed(2, 6)
            .mapToObj(
                places -> IntStream.of(1, 2, 5).mapToObj(lead -> BigDecimal.valueOf(lead, places)))
            .flatMap(each -> each)
            .filter(small -> small.doubleValue() >= Math.min(positiveShare, 1 - positiveShare) / 5)
            .mapToDouble(
                small ->
                    (positiveShare <= 0.5 ? small : BigDecimal.ONE.subtract(small)).doubleValue());
    return DoubleStream.concat(finer, IntStream.range(1, 10).mapToDouble(tenths -> tenths / 10.0));
  }
}
