package dev.lockstep.jobs.internal.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Timeline.Phase;
import dev.lockstep.internal.TimelineSummary;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** {@code report.html}. It has no script, and loads nothing. */
@SuppressWarnings("EnumOrdinal") // Phases are numbered only within one run.
final class Page {
  static final String NAME = "report.html";

  private Page() {}

  static void write(Path folder, String title, String subtitle, Html... sections) {
    try (InputStream template = requireNonNull(Page.class.getResourceAsStream("page.html"))) {
      String text = new String(template.readAllBytes(), UTF_8);
      Html page = Html.of(text, title, title, subtitle, Html.all(Stream.of(sections)));
      Disk.publish(folder.resolve(NAME), draft -> Files.writeString(draft, page.toString()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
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
      int share = (int) Math.round(1000 * rank.seconds(phase) / rank.seconds());
      bar.add(Html.of("<i class=\"c%s\" style=\"flex:%s\"></i>", phase.ordinal(), share));
      row.add(String.format(Locale.ROOT, "%,.2f", rank.seconds(phase)));
    }
    row.add(1, Html.of("<div class=\"bar\">%s</div>", Html.all(bar.stream())));
    return row;
  }
}
