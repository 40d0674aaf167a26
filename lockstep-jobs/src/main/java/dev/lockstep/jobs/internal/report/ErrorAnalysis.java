package dev.lockstep.jobs.internal.report;

import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.function.DoubleToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * How a trained model's answers differ from the labels: a confusion matrix, or a plot of residuals.
 */
public final class ErrorAnalysis {
  private static final int MOST_ROWS = 20_000;
  private static final int BATCH_ROWS = 256;
  private static final int MOST_CLASSES = 20;
  private static final Duration MOST_TIME = Duration.ofSeconds(2);

  private final Label label;

  /** The truth across, and the answer up. */
  private final List<Chart.Point> pairs = new ArrayList<>();

  private ErrorAnalysis(Label label) {
    this.label = label;
  }

  /**
   * Runs the model on the rows or, if they take too long, on a random sample. {@code kind} says
   * which rows they are.
   */
  public static Html of(ModelSpec spec, Target target, Module module, Dataset rows, String kind) {
    if (!RemoteTable.in(module).isEmpty()) {
      return Html.section(
          "Errors",
          Html.of(
              "<p>The model's tables are on servers. Use <code>lockstep predict</code> to see its answers.</p>"));
    }
    List<ErrorAnalysis> all = spec.labels().stream().map(ErrorAnalysis::new).toList();
    BatchPlan plan = BatchPlan.shuffled(rows.size(), BATCH_ROWS, 0);
    long start = System.nanoTime();
    for (long step = 0;
        step < plan.stepsPerEpoch()
            && step * BATCH_ROWS < MOST_ROWS
            && System.nanoTime() - start < MOST_TIME.toNanos();
        step++) {
      try (Scope scope = Scope.open()) {
        Batch batch = rows.read(plan.rows(0, step));
        Tensors outputs = Autograd.withoutGradients(() -> module.forward(batch.inputs()));
        Iterator<List<double[]>> answers = spec.answers(outputs).iterator();
        for (ErrorAnalysis each : all) {
          each.add(answers.next(), target.plain(spec.pick(batch.labels(), each.label)));
        }
      }
    }
    int seen = all.get(0).pairs.size();
    String template =
        seen < rows.size() ? "On a random %,d of the %,d %s rows." : "On all %2$,d %3$s rows.";
    String scope = String.format(Locale.ROOT, template, seen, rows.size(), kind);
    Stream<Html> parts =
        all.stream()
            .map(each -> each.label.task().hasClasses() ? each.confusion() : each.residuals());
    return Html.section("Errors", Html.of("<p>%s</p>", scope), Html.all(parts));
  }

  private void add(List<double[]> answers, Tensor labels) {
    double[] truth = label.inUnits(labels).toDoubleArray();
    IntStream.range(0, truth.length)
        .forEach(row -> pairs.add(new Chart.Point(truth[row], label.prediction(answers.get(row)))));
  }

  private Html residuals() {
    List<Chart.Point> points =
        pairs.stream().map(pair -> new Chart.Point(pair.y(), pair.x() - pair.y())).toList();
    String title = label.name() + ": actual minus predicted";
    return Chart.of(title, "predicted", List.of(new Chart.Series("", points, false)));
  }

  /** With many classes, the rarer ones share a row and a column. */
  private Html confusion() {
    long[] sizes = new long[label.classes().size()];
    pairs.forEach(pair -> sizes[(int) pair.x()]++);
    List<Integer> shown =
        IntStream.range(0, sizes.length)
            .boxed()
            .sorted(Comparator.comparing(each -> -sizes[each]))
            .limit(MOST_CLASSES)
            .sorted()
            .toList();
    List<String> names = new ArrayList<>(shown.stream().map(label.classes()::get).toList());
    names.addAll(shown.size() < sizes.length ? List.of("(all others)") : List.of());
    DoubleToIntFunction place = number -> Math.floorMod(shown.indexOf((int) number), names.size());
    long[][] counts = new long[names.size()][names.size()];
    pairs.forEach(pair -> counts[place.applyAsInt(pair.x())][place.applyAsInt(pair.y())]++);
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

  private static Html cell(long[] row, int column, boolean right) {
    long share = Math.round(100.0 * row[column] / Math.max(1, Arrays.stream(row).sum()));
    String template = "<span class=\"%s\" style=\"--share:%s\">%s</span>";
    return Html.of(template, right ? "right" : "wrong", share, row[column]);
  }
}
