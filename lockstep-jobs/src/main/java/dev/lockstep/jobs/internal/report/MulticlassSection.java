package dev.lockstep.jobs.internal.report;

import dev.lockstep.jobs.internal.report.Chart.Style;
import dev.lockstep.jobs.internal.scoring.ClassTally;
import dev.lockstep.jobs.internal.scoring.OperatingPoint;
import dev.lockstep.jobs.internal.scoring.ScoreHistogram;
import dev.lockstep.model.internal.columns.ClassLabel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** How well each of a label's classes is told from the rest, and which are confused. */
final class MulticlassSection {
  private static final int MOST_COLOURS = 6;

  private MulticlassSection() {}

  static Html of(ClassLabel label, ClassTally tally) {
    List<String> names =
        new ArrayList<>(tally.listed().stream().map(label.classes()::get).toList());
    List<List<OperatingPoint>> curves =
        tally.againstRest().stream().map(ScoreHistogram::points).toList();
    List<Integer> weakest =
        IntStream.range(0, curves.size())
            .boxed()
            .sorted(Comparator.comparing(each -> ScoreCharts.averagePrecision(curves.get(each))))
            .limit(MOST_COLOURS)
            .toList();
    ScoreCharts charts = new ScoreCharts();
    for (int each = 0; each < curves.size(); each++) {
      boolean named = weakest.contains(each);
      String name = named ? names.get(each) : "";
      charts.add(curves.get(each), named ? Style.CURVE : Style.FAINT, name, name);
    }
    String scope = "Each curve is of one class against the rest.";
    if (names.size() > MOST_COLOURS) {
      scope += " Those of the lowest average precision are in colour.";
    }
    if (names.size() < label.classes().size()) {
      scope += " Only the " + names.size() + " commonest classes are shown.";
      names.add("(all others)");
    } else if (Arrays.stream(tally.confusion()[names.size()]).sum() > 0) {
      names.add("(unseen in training)");
    }
    ConfusionMatrix confusion = new ConfusionMatrix(names, tally.confusion());
    Html calibration =
        ScoreCharts.calibration(
            tally.confidence(), "probability of the predicted class", "share that is right");
    return Html.of(
        "<p>%s</p>%s%s%s",
        scope,
        Html.figures(charts.html(), calibration),
        confusion.byClass(curves.stream().map(ScoreCharts::auc).toList()),
        confusion.html());
  }
}
