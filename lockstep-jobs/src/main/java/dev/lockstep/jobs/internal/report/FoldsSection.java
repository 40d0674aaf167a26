package dev.lockstep.jobs.internal.report;

import dev.lockstep.jobs.internal.scoring.FoldScores;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The scores of each fold of a cross-validation, with their mean and spread. */
final class FoldsSection {
  private FoldsSection() {}

  static Html of(FoldScores scores, boolean thresholdCameLater) {
    Set<String> names = scores.means().keySet();
    List<String> head = new ArrayList<>(List.of("", "rows scored", "epoch kept"));
    names.forEach(name -> head.add(MetricTitles.title(MetricTitles.plain(name))));
    List<List<?>> rows = new ArrayList<>();
    for (FoldScores.Fold fold : scores.folds()) {
      String name = "fold " + (rows.size() + 1);
      rows.add(row(name, fold.validationRows(), (long) fold.kept().epoch(), fold.scores()));
    }
    rows.add(row("mean", "", "", scores.means()));
    rows.add(row("standard deviation", "", "", scores.deviations()));
    return Html.section(
        "Folds",
        Html.of(
            "<p>The learning curves, times and layout further down are those of the last fold.%s</p>",
            thresholdCameLater ? LearningCurves.BEFORE_THRESHOLD : ""),
        Html.table(head, rows));
  }

  private static List<Object> row(
      String name, Object rows, Object epoch, Map<String, Double> scores) {
    return Stream.concat(Stream.of(name, rows, epoch), scores.values().stream()).toList();
  }
}
