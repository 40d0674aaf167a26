package dev.lockstep.jobs.internal.report;

import dev.lockstep.internal.Setting;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Lines, dots or bars over two axes, as inline SVG. */
final class Chart {
  private static final int WIDTH = 440;
  private static final int HEIGHT = 300;
  private static final int TOP = 18;
  private static final int BOTTOM = 42;
  private static final int DIGIT_WIDTH = 7;
  private static final int MOST_DOTS = 1500;
  private static final String CENTRED = "<text x=\"%s\" y=\"%s\" text-anchor=\"middle\">%s</text>";

  /** Below this many, a line shows its points too. */
  private static final int FEW_POINTS = 30;

  record Point(double x, double y) {}

  /** How a series is drawn. */
  enum Style {
    LINE,
    /** A line that never shows its points. */
    CURVE,
    /** A thin grey curve. */
    FAINT,
    /** A dashed grey line to compare with. */
    REFERENCE,
    /** Of very many, an even sample and the outermost. */
    DOTS,
    RING,
    /** The area that its points enclose. */
    AREA;

    boolean isGrey() {
      return this == FAINT || this == REFERENCE;
    }
  }

  private record Series(String name, Style style, List<Point> points) {}

  private final String title;
  private final String acrossName;
  private final String upName;
  private final List<Series> all = new ArrayList<>();
  private final List<Point> corners = new ArrayList<>();
  private @Nullable String diagonal;
  private long keptStep = -1;

  Chart(String title, String acrossName, String upName) {
    this.title = title;
    this.acrossName = acrossName;
    this.upName = upName;
  }

  /** Points that are not finite are left out. A series with an empty name has no key. */
  Chart add(String name, Style style, List<Point> points) {
    List<Point> finite =
        points.stream().filter(each -> Double.isFinite(each.x) && Double.isFinite(each.y)).toList();
    all.add(new Series(name, style, style == Style.DOTS ? sample(finite) : finite));
    return this;
  }

  /** Has both axes run from 0 to 1. */
  Chart ofShares() {
    corners.addAll(List.of(new Point(0, 0), new Point(1, 1)));
    return this;
  }

  /** Gives both axes one range, and draws the line on which they are equal. */
  Chart withDiagonal(String name) {
    diagonal = name;
    return this;
  }

  /** For a chart whose points are steps: marks the one whose weights were kept. */
  Chart withKeptStep(long step) {
    keptStep = step;
    return this;
  }

  /** Nothing, if it has no points. */
  Html html() {
    List<Point> points = new ArrayList<>(corners);
    all.forEach(series -> points.addAll(series.points));
    if (points.size() == corners.size()) {
      return Html.NONE;
    } else if (diagonal != null) {
      points.addAll(points.stream().map(point -> new Point(point.y, point.x)).toList());
    } else if (keptStep >= 0) {
      points.add(new Point((double) keptStep, points.get(0).y));
    }
    Axis up = Axis.over(points.stream().mapToDouble(Point::y), 5, 0);
    Axis across = Axis.over(points.stream().mapToDouble(Point::x), 5, keptStep >= 0 ? 1 : 0);
    List<Series> drawn = new ArrayList<>(all);
    if (diagonal != null) {
      List<Point> ends = List.of(new Point(up.low(), up.low()), new Point(up.high(), up.high()));
      drawn.add(new Series(diagonal, Style.REFERENCE, ends));
    }
    return figure(new Frame(across, up), drawn);
  }

  private Html figure(Frame frame, List<Series> drawn) {
    List<Html> keys = new ArrayList<>();
    Deque<Html> shapes = new ArrayDeque<>();
    int colours = 0;
    for (Series series : drawn) {
      String style = Setting.spell(series.style);
      boolean coloured = !series.style.isGrey() && series.style != Style.RING;
      String look = coloured ? style + " c" + colours++ : style;
      if (series.points.isEmpty()) {
        continue;
      } else if (!series.name.isEmpty()) {
        keys.add(Html.of(" <span class=\"key %s\">%s</span>", look, series.name));
      }
      Consumer<Html> layer = series.style.isGrey() ? shapes::addFirst : shapes::addLast;
      layer.accept(Html.of("<g class=\"%s\">%s</g>", look, frame.draw(series)));
    }
    return Html.of(
        "<figure><figcaption><b>%s</b><div>%s</div></figcaption><svg viewBox=\"0 0 %s %s\" role=\"img\" aria-label=\"%s\">%s%s%s%s</svg></figure>\n",
        title,
        Html.all(keys.stream()),
        WIDTH,
        HEIGHT,
        title,
        frame.grid(),
        frame.names(acrossName, upName),
        keptStep < 0 ? Html.NONE : frame.mark((double) keptStep, "kept"),
        Html.all(shapes.stream()));
  }

  /** Where values lie in the picture. Its margins make room for the ticks' text. */
  private record Frame(Axis across, Axis up, int left, int right) {
    Frame(Axis across, Axis up) {
      this(
          across,
          up,
          26 + DIGIT_WIDTH * Math.max(up.textWidth(), 3),
          WIDTH - 6 - DIGIT_WIDTH * across.textWidth() / 2);
    }

    Html grid() {
      String level =
          "<path class=\"grid\" d=\"M%s %sH%s\"/><text x=\"%s\" y=\"%s\" dy=\"4\" text-anchor=\"end\">%s</text>";
      List<Html> parts = new ArrayList<>();
      up.ticks()
          .forEach(
              (at, text) -> parts.add(Html.of(level, left, y(at), right, left - 6, y(at), text)));
      double room = (double) (right - left) / (across.last() - across.first());
      int every = (int) Math.ceil(DIGIT_WIDTH * (across.textWidth() + 1) / room);
      int place = 0;
      for (Map.Entry<Double, String> tick : across.ticks().entrySet()) {
        if (place++ % every == 0) {
          parts.add(Html.of(CENTRED, x(tick.getKey()), HEIGHT - BOTTOM + 17, tick.getValue()));
        }
      }
      return Html.all(parts.stream());
    }

    Html names(String acrossName, String upName) {
      return Html.of(
          "%s<g transform=\"rotate(-90)\">%s</g>",
          Html.of(CENTRED, (left + right) / 2, HEIGHT - 4, acrossName),
          Html.of(CENTRED, -(TOP + HEIGHT - BOTTOM) / 2, 12, upName));
    }

    Html mark(double at, String name) {
      return Html.of(
          "<g class=\"reference kept\"><path d=\"M%s %sV%s\"/>%s</g>",
          x(at),
          TOP - 3,
          HEIGHT - BOTTOM,
          Html.of(CENTRED, Math.min(x(at), WIDTH - 16), TOP - 7, name));
    }

    Html draw(Series series) {
      List<Point> places = series.points.stream().map(at -> new Point(x(at.x), y(at.y))).toList();
      return switch (series.style) {
        case DOTS -> dots(places);
        case RING ->
            Html.of("<circle cx=\"%s\" cy=\"%s\" r=\"5\"/>", places.get(0).x, places.get(0).y);
        case LINE ->
            Html.of("%s%s", line(places), places.size() < FEW_POINTS ? dots(places) : Html.NONE);
        default -> line(places);
      };
    }

    private double x(double value) {
      return Math.round(10 * (left + across.share(value) * (right - left))) / 10.0;
    }

    private double y(double value) {
      return Math.round(10 * (HEIGHT - BOTTOM - up.share(value) * (HEIGHT - TOP - BOTTOM))) / 10.0;
    }
  }

  /** It passes over points that are too near the one before to be seen. */
  private static Html line(List<Point> places) {
    Point last = places.get(0);
    StringBuilder path = new StringBuilder("M" + last.x + " " + last.y);
    for (Point place : places) {
      if (Math.hypot(place.x - last.x, place.y - last.y) >= 0.7) {
        path.append('L').append(place.x).append(' ').append(place.y);
        last = place;
      }
    }
    return Html.of("<path d=\"%s\"/>", path);
  }

  /** A path each, so that those which overlap are darker. */
  private static Html dots(List<Point> places) {
    return Html.all(
        places.stream().map(at -> Html.of("<path class=\"dot\" d=\"M%s %sh0\"/>", at.x, at.y)));
  }

  private static List<Point> sample(List<Point> points) {
    if (points.size() <= MOST_DOTS) {
      return points;
    }
    List<Point> kept = new ArrayList<>();
    IntStream.range(0, MOST_DOTS)
        .forEach(i -> kept.add(points.get((int) ((long) i * points.size() / MOST_DOTS))));
    for (Comparator<Point> side :
        List.of(Comparator.comparing(Point::x), Comparator.comparing(Point::y))) {
      kept.addAll(List.of(Collections.min(points, side), Collections.max(points, side)));
    }
    return kept;
  }
}
