package dev.lockstep.jobs.internal.report;

import dev.lockstep.jobs.internal.scoring.AnswerTally;
import dev.lockstep.jobs.internal.scoring.BinaryTally;
import dev.lockstep.jobs.internal.scoring.ClassTally;
import dev.lockstep.jobs.internal.scoring.LabelTally;
import dev.lockstep.jobs.internal.scoring.NumberTally;
import dev.lockstep.jobs.internal.scoring.OperatingPoint;
import dev.lockstep.model.internal.columns.Label;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * How a trained model's answers differ from the labels: a confusion matrix, or a plot of residuals.
 */
public final class ErrorAnalysis {
  private ErrorAnalysis() {}

  /** {@code kind} says which rows the answers are of. */
  public static Html of(List<Label> labels, AnswerTally answers, String kind) {
    String template =
        answers.rows() < answers.offered()
            ? "On a random %,d of the %,d %s rows."
            : "On all %2$,d %3$s rows.";
    String scope = String.format(Locale.ROOT, template, answers.rows(), answers.offered(), kind);
    Stream<Html> parts =
        IntStream.range(0, labels.size())
            .mapToObj(i -> of(labels.get(i), answers.of(labels.get(i))));
    return Html.section("Errors", Html.of("<p>%s</p>", scope), Html.all(parts));
  }

  private static Html of(Label label, LabelTally tally) {
    if (tally instanceof BinaryTally binary) {
      OperatingPoint at = binary.scores().at(0.5);
      double[][] counts = {
        {at.trueNegatives(), at.falsePositives()}, {at.falseNegatives(), at.truePositives()}
      };
      return confusion(label, label.classes(), counts);
    } else if (tally instanceof ClassTally classes) {
      List<String> names =
          new ArrayList<>(classes.listed().stream().map(label.classes()::get).toList());
      names.addAll(names.size() < label.classes().size() ? List.of("(all others)") : List.of());
      return confusion(label, names, classes.confusion());
    }
    List<Chart.Point> points =
        ((NumberTally) tally)
            .pairs().stream()
                .map(pair -> new Chart.Point(pair.predicted(), pair.residual()))
                .toList();
    String title = label.name() + ": actual minus predicted";
    return Chart.of(title, "predicted", List.of(new Chart.Series("", points, false)));
  }

  private static Html confusion(Label label, List<String> names, double[][] counts) {
    List<List<Object>> rows = new ArrayList<>();
    for (int row = 0; row < names.size(); row++) {
      rows.add(new ArrayList<>(List.of(names.get(row))));
      for (int column = 0; column < names.size(); column++) {
        rows.get(row).add(cell(counts[row], column, row == column));
      }
    }
    return Html.of(
        "<div class=\"confusion\"><p><b>%s</b>: a row for each actual class, and a column for each predicted one</p>%s</div>",
        label.name(), Html.table(Stream.concat(Stream.of(""), names.stream()).toList(), rows));
  }

  private static Html cell(double[] row, int column, boolean right) {
    long share = Math.round(100.0 * row[column] / Math.max(1, Arrays.stream(row).sum()));
    String template = "<span class=\"%s\" style=\"--share:%s\">%s</span>";
    return Html.of(template, right ? "right" : "wrong", share, row[column]);
  }
}
