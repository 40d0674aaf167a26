package dev.lockstep.jobs.internal.report;

import dev.lockstep.internal.Decimals;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.text.StringEscapeUtils;

/** Markup. A plain string can enter it only as text, so nothing of a user's becomes a tag. */
public final class Html {
  static final Html NONE = new Html("");

  private static final String NO_ROWS = "–";

  private final String markup;

  private Html(String markup) {
    this.markup = markup;
  }

  /**
   * Fills each {@code %s} of our own template with markup or text. A double or a long is written
   * for people, so an attribute takes an int.
   */
  static Html of(String template, Object... values) {
    String[] parts = template.split("%s", -1);
    StringBuilder filled = new StringBuilder(parts[0]);
    for (int i = 1; i < parts.length; i++) {
      filled.append(markupOf(values[i - 1])).append(parts[i]);
    }
    return new Html(filled.toString());
  }

  static Html all(Stream<Html> parts) {
    return joined("", parts);
  }

  /** {@code separator} is our own markup. */
  static Html joined(String separator, Stream<Html> parts) {
    return new Html(parts.map(part -> part.markup).collect(Collectors.joining(separator)));
  }

  /** Charts side by side. */
  static Html figures(Html... charts) {
    return of("<div class=\"figures\">%s</div>", all(Stream.of(charts)));
  }

  static Html section(String title, Html... parts) {
    return of("<section><h2>%s</h2>%s</section>\n", title, all(Stream.of(parts)));
  }

  /** The first cell of each row names it. With an empty head, it has none. */
  static Html table(List<?> head, List<? extends List<?>> rows) {
    return of(
        "<div class=\"wide\"><table><tr>%s</tr>%s</table></div>",
        all(head.stream().map(cell -> of("<th>%s</th>", cell))), all(rows.stream().map(Html::row)));
  }

  private static Html row(List<?> cells) {
    Html values = all(cells.stream().skip(1).map(cell -> of("<td>%s</td>", cell)));
    return of("<tr><th>%s</th>%s</tr>\n", cells.get(0), values);
  }

  /** To the decimal places that give {@code scale} three digits, so that a column lines up. */
  static String rounded(double value, double scale) {
    int places = scale < 1e-30 ? 0 : Math.max(0, 2 - (int) Math.floor(Math.log10(scale)));
    return Double.isFinite(value)
        ? Decimals.written(BigDecimal.valueOf(value).setScale(places, RoundingMode.HALF_UP))
        : Decimals.brief(value);
  }

  /** Such as 0.250, or a dash for a share of no rows. */
  static String share(double share) {
    return Double.isNaN(share) ? NO_ROWS : rounded(share, 0.1);
  }

  /** Such as 25.0%, and with two digits however small. */
  static String percent(double share) {
    double scale = share > 0 && share < 0.01 ? 1000 * share : 10;
    return Double.isNaN(share) ? NO_ROWS : rounded(100 * share, scale) + "%";
  }

  /** A {@link #share} on a bar of that length. */
  static Html meter(double share) {
    String template = "<span class=\"meter\" style=\"--share:%s%\">%s</span>";
    return of(template, Math.round(100 * share), share(share));
  }

  private static String markupOf(Object value) {
    if (value instanceof Html html) {
      return html.markup;
    } else if (value instanceof Double || value instanceof Long) {
      return Decimals.brief(((Number) value).doubleValue());
    }
    return StringEscapeUtils.escapeXml10(
        value.toString().replaceAll("[\\p{Cc}&&[^\\n\\t]]", "\ufffd"));
  }

  @Override
  public String toString() {
    return markup;
  }
}
