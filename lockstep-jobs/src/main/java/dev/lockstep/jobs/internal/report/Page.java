package dev.lockstep.jobs.internal.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Timeline.Phase;
import dev.lockstep.internal.TimelineSummary;
import dev.lockstep.train.History;
import dev.lockstep.train.Report;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** {@code report.html}. It has no script, and loads nothing. */
@SuppressWarnings("EnumOrdinal") // Phases are numbered only within one run.
final class Page {
  static final String NAME = "report.html";

  private Page() {}

  static void write(Path folder, String title, Html... sections) {
    try (InputStream template = requireNonNull(Page.class.getResourceAsStream("page.html"))) {
      String text = new String(template.readAllBytes(), UTF_8);
      Html page = Html.of(text, title, title, Html.all(Stream.of(sections)));
      Disk.publish(folder.resolve(NAME), draft -> Files.writeString(draft, page.toString()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static Html results(History history, Map<String, Double> constant) {
    Report last = history.best().orElse(history.last());
    List<String> head = List.of("", "model", "constant predictor");
    int width = constant.isEmpty() ? 2 : 3;
    List<List<?>> rows = new ArrayList<>();
    for (String name : last.metrics().keySet()) {
      Object baseline = constant.containsKey(name) ? constant.get(name) : "";
      rows.add(List.of(name, last.metric(name), baseline).subList(0, width));
    }
    String which =
        history.best().isPresent() ? "The best weights, which were kept" : "The last weights";
    Html when = Html.of("<p>%s, after step %s in epoch %s.</p>", which, last.step(), last.epoch());
    return Html.section("Results", when, Html.table(head.subList(0, width), rows));
  }

  /**
   * {@code periods} are the logging periods of this start. Where there are too few, the epochs
   * serve.
   */
  static Html curves(History history, List<Report> periods) {
    List<Report> trained = new ArrayList<>(history.epochs());
    if (periods.size() >= trained.size()) {
      trained.removeIf(epoch -> epoch.step() > periods.get(0).step() - periods.get(0).steps());
      trained.addAll(periods);
    }
    Set<String> names = new LinkedHashSet<>(List.of("loss"));
    for (Report validation : history.validations()) {
      validation.metrics().keySet().forEach(name -> names.add(name.replaceFirst("^val_", "")));
    }
    List<Html> charts = new ArrayList<>();
    for (String name : names) {
      Chart.Series validation = series("validation", history.validations(), "val_" + name);
      charts.add(Chart.of(name, "step", List.of(series("training", trained, name), validation)));
    }
    return Html.section("Learning curves", Html.all(charts.stream()));
  }

  static Html time(Bottleneck bottleneck) {
    List<Object> head = new ArrayList<>(List.of("seconds", ""));
    for (Phase phase : Phase.values()) {
      head.add(Html.of("<span class=\"key c%s\">%s</span>", phase.ordinal(), Setting.spell(phase)));
    }
    return Html.section(
        "Where the time went",
        Html.of("<p>T%s.</p>", bottleneck.advice().substring(1)),
        Html.table(head, bottleneck.ranks().stream().map(Page::timeRow).toList()));
  }

  static Html properties(String title, Map<String, String> values) {
    List<List<?>> rows = new ArrayList<>();
    values.forEach((name, value) -> rows.add(List.of(name, value)));
    return Html.section(
        title, Html.of("<div class=\"facts\">%s</div>", Html.table(List.of(), rows)));
  }

  private static List<Object> timeRow(TimelineSummary rank) {
    List<Html> bar = new ArrayList<>();
    List<Object> row = new ArrayList<>(List.of("rank " + rank.rank()));
    for (Phase phase : Phase.values()) {
      long share = Math.round(1000 * rank.seconds(phase) / rank.seconds());
      bar.add(Html.of("<i class=\"c%s\" style=\"flex:%s\"></i>", phase.ordinal(), share));
      row.add(String.format(Locale.ROOT, "%.2f", rank.seconds(phase)));
    }
    row.add(1, Html.of("<div class=\"bar\">%s</div>", Html.all(bar.stream())));
    return row;
  }

  private static Chart.Series series(String name, List<Report> reports, String value) {
    List<Chart.Point> points = new ArrayList<>();
    for (Report each : reports) {
      points.add(
          new Chart.Point((double) each.step(), each.metrics().getOrDefault(value, Double.NaN)));
    }
    return new Chart.Series(name, points, true);
  }
}
