package dev.lockstep.jobs.internal.report;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** The weight of the rows by their actual and then their predicted class, and what follows. */
final class ConfusionMatrix {
  private final List<String> names;
  private final double[][] counts;

  ConfusionMatrix(List<String> names, double[][] counts) {
    this.names = names;
    this.counts = counts;
  }

  /** Precision, recall and F1 of the first classes: as many as there are {@code aucs}. */
  Html byClass(List<Double> aucs) {
    List<List<?>> rows = new ArrayList<>();
    for (int each = 0; each < aucs.size(); each++) {
      int place = each;
      double hits = counts[place][place];
      double actual = Arrays.stream(counts[place]).sum();
      double predicted = Arrays.stream(counts).mapToDouble(row -> row[place]).sum();
      rows.add(
          List.of(
              names.get(place),
              actual,
              Html.meter(hits / predicted),
              Html.meter(hits / actual),
              Html.meter(2 * hits / (predicted + actual)),
              Html.share(aucs.get(place))));
    }
    return Html.of(
        "<h3>By class</h3><p>Precision is the share of the rows called a class that belong to it, and recall the share of its rows that are found.</p>%s",
        Html.table(List.of("class", "rows", "precision", "recall", "F1", "AUC"), rows));
  }

  Html html() {
    List<List<Object>> rows = new ArrayList<>();
    for (int row = 0; row < names.size(); row++) {
      rows.add(new ArrayList<>(List.of(names.get(row))));
      for (int column = 0; column < names.size(); column++) {
        rows.get(row).add(cell(counts[row], column, row == column));
      }
    }
    return Html.of(
        "<h3>Confusion matrix</h3><p>A row for each actual class, and a column for each predicted one.</p><div class=\"confusion%s\">%s</div>",
        names.size() > 10 ? " dense" : "",
        Html.table(Stream.concat(Stream.of(""), names.stream()).toList(), rows));
  }

  private static Html cell(double[] row, int column, boolean right) {
    long share = Math.round(100 * row[column] / Arrays.stream(row).sum());
    String kind = row[column] == 0 ? "none" : right ? "right" : "wrong";
    return Html.of("<span class=\"%s\" style=\"--share:%s\">%s</span>", kind, share, row[column]);
  }
}
