package dev.lockstep.jobs.internal.report;

import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Lines or dots over two axes, as inline SVG. */
final class Chart {
  private static final int WIDTH = 440;
  private static final int HEIGHT = 270;
  private static final int LEFT = 62;
  private static final int RIGHT = 18;
  private static final int TOP = 10;
  private static final int BOTTOM = 42;
  private static final int MOST_POINTS = 1500;

  private static final String CENTRED = "<text x=\"%s\" y=\"%s\" text-anchor=\"middle\">%s</text>";

  /** Below this many, a line shows its points too. */
  private static final int FEW_POINTS = 30;

  record Point(double x, double y) {}

  /** Points that are not finite are left out, and of very many, all but an even sample. */
  record Series(String name, List<Point> points, boolean joined) {
    Series {
      List<Point> finite =
          points.stream()
              .filter(point -> Double.isFinite(point.x()) && Double.isFinite(point.y()))
              .toList();
      int kept = Math.min(finite.size(), MOST_POINTS);
      points =
          IntStream.range(0, kept)
              .mapToObj(
                  i -> finite.get((int) ((long) i * (finite.size() - 1) / Math.max(1, kept - 1))))
              .toList();
    }
  }

  /** From one multiple of a round step to another. */
  private record Axis(long first, long last, double step) {
    static Axis over(DoubleStream values) {
      DoubleSummaryStatistics range = values.summaryStatistics();
      double span = range.getMax() - range.getMin();
      double size = Math.max(Math.abs(range.getMin()), Math.abs(range.getMax()));
      double rough = (span > 1e-9 * size ? span : Math.max(size, 1)) / 5;
      double power = Math.pow(10, Math.floor(Math.log10(rough)));
      double step =
          power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
      long first = (long) Math.floor(range.getMin() / step);
      return new Axis(first, Math.max(first + 1, (long) Math.ceil(range.getMax() / step)), step);
    }

    double share(double value) {
      return (value / step - first) / (last - first);
    }

    Stream<Double> ticks() {
      return LongStream.rangeClosed(first, last).mapToObj(tick -> tick * step);
    }
  }

  private final Axis across;
  private final Axis up;

  private Chart(List<Series> all) {
    List<Point> points = all.stream().flatMap(series -> series.points().stream()).toList();
    across = Axis.over(points.stream().mapToDouble(Point::x));
    up = Axis.over(points.stream().mapToDouble(Point::y));
  }

  static Html of(String title, String acrossName, List<Series> all) {
    if (all.stream().allMatch(series -> series.points().isEmpty())) {
      return Html.NONE;
    }
    Chart chart = new Chart(all);
    List<Html> keys = new ArrayList<>();
    List<Html> drawn = new ArrayList<>();
    for (int i = 0; i < all.size(); i++) {
      Series series = all.get(i);
      if (!series.points().isEmpty()) {
        Html key = Html.of("<span class=\"key c%s\">%s</span>", i, series.name());
        keys.add(series.name().isEmpty() ? Html.NONE : key);
        drawn.add(Html.of("<g class=\"c%s\">%s</g>", i, chart.draw(series)));
      }
    }
    Html axis = Html.of(CENTRED, (LEFT + WIDTH - RIGHT) / 2, HEIGHT - 4, acrossName);
    return Html.of(
        "<figure><figcaption><b>%s</b>%s</figcaption><svg viewBox=\"0 0 %s %s\" role=\"img\" aria-label=\"%s\">%s%s%s</svg></figure>\n",
        title,
        Html.all(keys.stream()),
        WIDTH,
        HEIGHT,
        title,
        chart.grid(),
        axis,
        Html.all(drawn.stream()));
  }

  private Html grid() {
    String level =
        "<path class=\"grid\" d=\"M%s %sH%s\"/><text x=\"%s\" y=\"%s\" dy=\"4\" text-anchor=\"end\">%s</text>";

    return Html.all(
        Stream.concat(
            up.ticks().map(at -> Html.of(level, LEFT, y(at), WIDTH - RIGHT, LEFT - 6, y(at), at)),
            across.ticks().map(at -> Html.of(CENTRED, x(at), HEIGHT - BOTTOM + 17, at))));
  }

  private Html draw(Series series) {
    List<String> places =
        series.points().stream().map(point -> x(point.x()) + " " + y(point.y())).toList();
    String kind = series.joined() ? "marks" : "dots";
    Html dots = Html.of("<path class=\"%s\" d=\"M%sh0\"/>", kind, String.join("h0M", places));
    if (!series.joined()) {
      return dots;
    }
    Html marks = places.size() < FEW_POINTS ? dots : Html.NONE;
    return Html.of("<path class=\"line\" d=\"M%s\"/>%s", String.join("L", places), marks);
  }

  private double x(double value) {
    return Math.round(10 * (LEFT + across.share(value) * (WIDTH - LEFT - RIGHT))) / 10.0;
  }

  private double y(double value) {
    return Math.round(10 * (HEIGHT - BOTTOM - up.share(value) * (HEIGHT - TOP - BOTTOM))) / 10.0;
  }
}
