package dev.lockstep.jobs.internal.report;

import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.importance.Importances;
import dev.lockstep.jobs.internal.importance.LeadingColumns;
import dev.lockstep.jobs.internal.scoring.Head;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.Module;
import java.util.List;

/** The columns that a trained model relies on most, as a bar chart. */
public final class ImportanceSection {
  private static final String TITLE = "Importance";
  private static final int MOST_BARS = 20;

  private ImportanceSection() {}

  /**
   * Each module is scored on the rows at the same place, and {@code kind} says which those are.
   * {@code progress} runs before each batch.
   */
  public static Html of(
      ModelSpec spec,
      List<Head> heads,
      List<Module> modules,
      List<Dataset> rows,
      String kind,
      Runnable progress) {
    String missing =
        "<p>The model is too large, or the rows too few, to measure it as a run ends. Use <code>lockstep explain</code>.</p>";
    return LeadingColumns.measure(spec, heads, modules, rows, progress)
        .map(found -> of(found, spec.features().columns().size(), kind))
        .orElseGet(() -> Html.section(TITLE, Html.of(missing)));
  }

  private static Html of(Importances found, int columns, String kind) {
    List<BarChart.Bar> bars =
        found.columns().stream()
            .limit(MOST_BARS)
            .map(entry -> new BarChart.Bar(entry.column(), entry.rise(), entry.error()))
            .toList();
    Html meaning =
        Html.of(
            "<p>How far the loss rises from %s when a column is shuffled, on %s. A rise under twice its standard error may be chance.</p>",
            found.baseline(), found.describeRows(kind + " row"));
    Html rest =
        bars.size() == columns
            ? Html.NONE
            : Html.of(
                "<p>These lead the model's %s. <code>lockstep explain</code> lists them all.</p>",
                Spelling.count(columns, "column"));
    return Html.section(TITLE, meaning, BarChart.of("column", "rise of the loss", bars), rest);
  }
}
