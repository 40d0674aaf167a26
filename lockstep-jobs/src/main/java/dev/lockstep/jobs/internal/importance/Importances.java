package dev.lockstep.jobs.internal.importance;

import dev.lockstep.internal.Spelling;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * What shuffling each column did.
 *
 * @param columns the most important first
 * @param baseline the {@link Criterion} with no column shuffled
 * @param metrics the criterion's metrics with no column shuffled
 * @param rows how many were scored, of {@code allRows}
 * @param shuffles how many other rows' values each of them was given
 */
public record Importances(
    List<Entry> columns,
    double baseline,
    Map<String, Double> metrics,
    long rows,
    long allRows,
    int shuffles) {
  /**
   * One column's importance.
   *
   * @param rise of the criterion
   * @param error the standard error of that, from the choice of both the rows and the shuffles
   * @param changes of the metrics
   */
  public record Entry(String column, double rise, double error, Map<String, Double> changes) {}

  /** The same, where its rows were themselves a sample of so many. */
  public Importances sampledFrom(long tableRows) {
    return new Importances(columns, baseline, metrics, rows, tableRows, shuffles);
  }

  /** Such as "all 300 validation rows", where {@code noun} is "validation row". */
  public String describeRows(String noun) {
    return rows < allRows
        ? String.format(Locale.ROOT, "a random %,d of the %s", rows, Spelling.count(allRows, noun))
        : "all " + Spelling.count(rows, noun);
  }
}
