package dev.lockstep.jobs.internal.report;

import dev.lockstep.jobs.internal.report.Chart.Point;
import dev.lockstep.jobs.internal.report.Chart.Style;
import dev.lockstep.train.History;
import dev.lockstep.train.Report;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** The loss and the metrics by step. Those that are one curve share a chart. */
final class LearningCurves {
  static final String BEFORE_THRESHOLD =
      " The scores here are from before the threshold was chosen, and so at 0.5.";

  /** Losses are computed in floats, and metrics in doubles. */
  private static final double TOLERANCE = 2e-5;

  private record Curve(String title, List<Point> training, List<Point> validation) {
    /** This curve in the units of a metric, if it is that metric's too. */
    Optional<Curve> joining(String name, List<Point> other) {
      String otherTitle = MetricTitles.title(name);
      if (coincide(validation, other)) {
        return Optional.of(new Curve(title + " = " + otherTitle, training, other));
      } else if (!name.endsWith("mse") || other.size() < 2 || validation.isEmpty()) {
        return Optional.empty();
      }
      // A regression's loss is the squared error in standard units.
      for (double power : new double[] {0.5, 1, 2}) {
        double factor = other.get(0).y() / Math.pow(validation.get(0).y(), power);
        if (coincide(scaled(validation, factor, power), other)) {
          return Optional.of(new Curve(otherTitle, scaled(training, factor, power), other));
        }
      }
      return Optional.empty();
    }
  }

  private LearningCurves() {}

  /**
   * {@code periods} are the logging periods of this start. Where there are too few, the epochs
   * serve. With {@code folds}, the history is the last one's.
   */
  static Html of(History history, List<Report> periods, boolean thresholdCameLater, boolean folds) {
    List<Report> trained = new ArrayList<>(history.epochs());
    if (periods.size() >= trained.size()) {
      trained.removeIf(epoch -> epoch.step() > periods.get(0).step() - periods.get(0).steps());
      trained.addAll(periods);
      if (periods.get(periods.size() - 1).step() < history.last().step()) {
        trained.add(history.last());
      }
    }
    Set<String> names = new LinkedHashSet<>(List.of("loss"));
    for (Report validation : history.validations()) {
      validation.metrics().keySet().forEach(name -> names.add(MetricTitles.plain(name)));
    }
    List<Curve> curves = new ArrayList<>();
    for (String name : names) {
      add(curves, name, points(trained, name), points(history.validations(), "val_" + name));
    }
    Report kept = history.best().orElse(history.last());
    return Html.section(
        folds ? "Learning curves of the last fold" : "Learning curves",
        Html.of(
            "<p>The %s weights were kept, from step %s in epoch %s.%s</p>",
            history.best().isPresent() ? "best" : "last",
            kept.step(),
            kept.epoch(),
            thresholdCameLater ? BEFORE_THRESHOLD : ""),
        Html.figures(curves.stream().map(curve -> chart(curve, kept.step())).toArray(Html[]::new)));
  }

  private static void add(
      List<Curve> curves, String name, List<Point> training, List<Point> validation) {
    for (int i = 0; i < curves.size(); i++) {
      Optional<Curve> both = curves.get(i).joining(name, validation);
      if (both.isPresent()) {
        curves.set(i, both.get());
        return;
      }
    }
    curves.add(new Curve(MetricTitles.title(name), training, validation));
  }

  private static Html chart(Curve curve, long keptStep) {
    return new Chart(curve.title, "step", "")
        .add("training", Style.LINE, curve.training)
        .add("validation", Style.LINE, curve.validation)
        .withKeptStep(keptStep)
        .html();
  }

  private static boolean coincide(List<Point> one, List<Point> other) {
    return one.size() == other.size()
        && IntStream.range(0, one.size())
            .allMatch(
                i ->
                    Math.abs(one.get(i).y() - other.get(i).y())
                        <= TOLERANCE * Math.abs(other.get(i).y()));
  }

  private static List<Point> scaled(List<Point> points, double factor, double power) {
    return points.stream().map(at -> new Point(at.x(), factor * Math.pow(at.y(), power))).toList();
  }

  private static List<Point> points(List<Report> reports, String name) {
    return reports.stream()
        .map(each -> new Point((double) each.step(), each.metrics().getOrDefault(name, Double.NaN)))
        .toList();
  }
}
