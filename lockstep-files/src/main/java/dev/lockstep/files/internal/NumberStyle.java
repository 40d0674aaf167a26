package dev.lockstep.files.internal;

import dev.lockstep.model.internal.Cells;
import dev.lockstep.model.internal.Numeral;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reads numbers with decimal commas, grouped digits, or a currency or percent sign. Most say for
 * themselves what their marks mean. Only {@code 1,234} and {@code 1.234} need their column's or
 * file's habit.
 */
final class NumberStyle {
  private static final char UNKNOWN = '?';
  private static final String SIGNS = "$\u20ac\u00a3\u00a5";
  private static final String GAPS = " '\u2019\u00a0\u202f";
  private static final Pattern DRESSED =
      Pattern.compile(
          "([-+\u2212]?)(?:["
              + SIGNS
              + "] ?)?(-?)([.,]?\\d[\\d.,"
              + GAPS
              + "]*?)([eE][-+]?\\d{1,3})?["
              + GAPS
              + "]?([%"
              + SIGNS
              + "]?)");
  private static final Pattern WITH_POINT = digits(",", "\\.");
  private static final Pattern WITH_COMMA = digits("\\.", ",");

  private final char mark;

  /** False where a point between digits can only be a decimal point. */
  private final boolean pointIsInDoubt;

  private NumberStyle(char mark, boolean pointIsInDoubt) {
    this.mark = mark;
    this.pointIsInDoubt = pointIsInDoubt;
  }

  /** One style for each column of a file. */
  static List<NumberStyle> of(Dialect dialect, @Nullable Character given) {
    List<Set<Character>> shown = new ArrayList<>();
    for (int i = 0; i < dialect.names().size(); i++) {
      int column = i;
      shown.add(
          dialect.sample().stream()
              .filter(row -> column < row.size())
              .map(row -> markShownBy(row.get(column)))
              .filter(mark -> mark != UNKNOWN)
              .collect(Collectors.toSet()));
    }
    Set<Character> inFile = shown.stream().flatMap(Set::stream).collect(Collectors.toSet());
    return shown.stream()
        .map(
            own ->
                given != null
                    ? given
                    : own.size() == 1
                        ? own.iterator().next()
                        : inFile.size() == 1 ? inFile.iterator().next() : UNKNOWN)
        // Semicolons are what spreadsheets use where the comma is the decimal mark.
        .map(
            mark ->
                new NumberStyle(
                    mark,
                    mark == ','
                        ? dialect.separator() != ',' || given != null
                        : mark == UNKNOWN && dialect.separator() == ';'))
        .toList();
  }

  /** A {@link Numeral}, or the text itself if it is a plain number or no number. */
  Object read(String field) {
    if (!mayBeDressed(field)) {
      return field;
    }
    Matcher parts = DRESSED.matcher(signFirst(Cells.strip(field)));
    if (!parts.matches()) {
      return field;
    }
    String digits = parts.group(3);
    boolean point = WITH_POINT.matcher(digits).matches();
    boolean comma = WITH_COMMA.matcher(digits).matches();
    if (point && comma && (digits.contains(",") || (digits.contains(".") && pointIsInDoubt))) {
      if (mark == UNKNOWN) {
        return new Numeral(field, Double.NaN);
      }
      point = mark == '.';
    } else if (!point && !comma) {
      return field;
    }
    String plain =
        digits.replaceAll(point ? "[^\\d.]" : "[^\\d,]", "").replace(',', '.')
            + Objects.requireNonNullElse(parts.group(4), "");
    boolean negative = !(parts.group(1) + parts.group(2)).matches("\\+?");
    return new Numeral(
        field,
        (negative ? -1 : 1) * Double.parseDouble(plain) / (parts.group(5).equals("%") ? 100 : 1));
  }

  /** Spares nearly every field of an ordinary file the patterns. */
  private boolean mayBeDressed(String field) {
    boolean dressed = false;
    boolean started = false;
    for (int i = 0; i < field.length(); i++) {
      char c = field.charAt(i);
      if (c >= '0' && c <= '9') {
        started = true;
      } else if ((c >= 'A' && c <= 'z' && c != 'e' && c != 'E') || c == ':' || c == '/') {
        return false;
      } else if (c == '.') {
        dressed |= pointIsInDoubt;
      } else {
        dressed |= c == '-' ? i == field.length() - 1 : c != ' ' || started;
      }
    }
    return dressed && started && field.length() <= 64;
  }

  /** Accountants write -5 as (5) or 5-. */
  private static String signFirst(String text) {
    boolean bracketed = text.startsWith("(") && text.endsWith(")");
    return bracketed || text.endsWith("-")
        ? "-" + text.substring(bracketed ? 1 : 0, text.length() - 1)
        : text;
  }

  private static char markShownBy(String field) {
    Matcher parts = field.length() > 64 ? null : DRESSED.matcher(signFirst(field));
    if (parts == null || !parts.matches()) {
      return UNKNOWN;
    }
    boolean point = WITH_POINT.matcher(parts.group(3)).matches();
    return point == WITH_COMMA.matcher(parts.group(3)).matches() ? UNKNOWN : point ? '.' : ',';
  }

  private static Pattern digits(String group, String decimal) {
    return Pattern.compile(
        "(\\d*|[1-9]\\d{0,2}([" + group + GAPS + "]\\d{3})+)(" + decimal + "\\d*)?");
  }
}
