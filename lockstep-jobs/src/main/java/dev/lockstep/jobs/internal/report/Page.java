package dev.lockstep.jobs.internal.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Timeline.Phase;
import dev.lockstep.train.History;
import dev.lockstep.train.Report;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** {@code report.html}. It has no script, and loads nothing. */
@SuppressWarnings("EnumOrdinal") // Phases are numbered only within one run.
final class Page {
  static final String NAME = "report.html";

  private Page() {}

  static void write(Path folder, String title, Html... sections) {
    try (InputStream template = requireNonNull(Page.class.getResourceAsStream("page.html"))) {
      Html page =
          Html.of(
              new String(template.readAllBytes(), UTF_8),
              title,
              title,
              Html.all(Stream.of(sections)));
      Disk.publish(folder.resolve(NAME), draft -> Files.writeString(draft, page.toString()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static Html results(History history, Map<String, Double> constant) {
    Report last = history.best().orElse(history.last());
    return Html.section(
        "Results",
        Html.of(
            "<p>%s, after step %s in epoch %s.</p>",
            history.best().isPresent() ? "The best weights, which were kept" : "The last weights",
            last.step(),
            last.epoch()),
        Html.table(
            constant.isEmpty() ? List.of("", "model") : List.of("", "model", "constant predictor"),
            last.metrics().entrySet().stream()
                .map(
                    value ->
                        constant.isEmpty()
                            ? List.of(value.getKey(), value.getValue())
                            : List.of(
                                value.getKey(),
                                value.getValue(),
                                constant.containsKey(value.getKey())
                                    ? constant.get(value.getKey())
                                    : ""))));
  }

  /**
   * {@code periods} are the logging periods of this start. Where there are too few, the epochs
   * serve.
   */
  static Html curves(History history, List<Report> periods) {
    List<Report> trained =
        periods.size() < history.epochs().size()
            ? history.epochs()
            : Stream.concat(
                    history.epochs().stream()
                        .filter(
                            epoch ->
                                epoch.step() < periods.get(0).step() - periods.get(0).steps() + 1),
                    periods.stream())
                .toList();
    Stream<String> names =
        Stream.concat(
                Stream.of("loss"),
                history.validations().stream()
                    .flatMap(each -> each.metrics().keySet().stream())
                    .map(name -> name.replaceFirst("^val_", "")))
            .distinct();
    return Html.section(
        "Learning curves",
        Html.all(
            names.map(
                name ->
                    Chart.of(
                        name,
                        "step",
                        List.of(
                            series("training", trained, name),
                            series("validation", history.validations(), "val_" + name))))));
  }

  static Html time(Bottleneck bottleneck) {
    List<Phase> phases = List.of(Phase.values());
    return Html.section(
        "Where the time went",
        Html.of("<p>T%s.</p>", bottleneck.advice().substring(1)),
        Html.table(
            Stream.concat(
                    Stream.of("seconds", ""),
                    phases.stream()
                        .map(
                            phase ->
                                Html.of(
                                    "<span class=\"key c%s\">%s</span>",
                                    phase.ordinal(), Setting.spell(phase))))
                .toList(),
            bottleneck.ranks().stream()
                .map(
                    rank ->
                        Stream.concat(
                                Stream.of(
                                    "rank " + rank.rank(),
                                    Html.of(
                                        "<div class=\"bar\">%s</div>",
                                        Html.all(
                                            phases.stream()
                                                .map(
                                                    phase ->
                                                        Html.of(
                                                            "<i class=\"c%s\" style=\"flex:%s\"></i>",
                                                            phase.ordinal(),
                                                            Math.round(
                                                                1000
                                                                    * rank.seconds(phase)
                                                                    / rank.seconds())))))),
                                phases.stream()
                                    .map(
                                        phase ->
                                            String.format(
                                                Locale.ROOT, "%.2f", rank.seconds(phase))))
                            .toList())));
  }

  static Html facts(String title, Map<String, String> facts) {
    return Html.section(
        title,
        Html.of(
            "<div class=\"facts\">%s</div>",
            Html.table(
                List.of(),
                facts.entrySet().stream().map(fact -> List.of(fact.getKey(), fact.getValue())))));
  }

  private static Chart.Series series(String name, List<Report> reports, String value) {
    return new Chart.Series(
        name,
        reports.stream()
            .map(
                report ->
                    new Chart.Point(
                        (double) report.step(), report.metrics().getOrDefault(value, Double.NaN)))
            .toList(),
        true);
  }
}
