package dev.lockstep.files.internal.text;

import dev.lockstep.BadInputException;
import dev.lockstep.files.internal.text.Sample.Row;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.model.internal.cells.Cells;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds a file's {@link Dialect}: its separator, and the line that is its header. */
final class DialectSniffer {
  /** Where two fit equally well the earlier wins, since commas also occur within numbers. */
  private static final List<String> SEPARATORS =
      List.of("\t", ";", "|", ",", "\u0001", "^", "~", ":", "::", " ");

  private static final int MOST_JUNK = 200;
  private static final double PERFECT_FIT = 6;

  private final TextBlock text;
  private final ReadOptions options;
  private final Set<String> wanted;

  /** {@code text} is the file's first lines. */
  DialectSniffer(TextBlock text, ReadOptions options, List<String> expected) {
    this.text = text;
    this.options = options;
    wanted = new HashSet<>(expected);
  }

  Dialect find() {
    String given = options.separator();
    String bytes =
        new String(text.bytes(), text.from(), text.length(), StandardCharsets.ISO_8859_1);
    Dialect best = null;
    double bestFit = -1;
    BadInputException failure = null;
    for (String separator : given == null ? SEPARATORS : List.of(given)) {
      boolean isDefault = separator.equals(",");
      if (bestFit == PERFECT_FIT || (given == null && !isDefault && !bytes.contains(separator))) {
        continue;
      }
      // A real fault is met again when the file is read.
      Sample sample = Sample.of(text, new Syntax(separator, false));
      failure = sample.fault() != null && (failure == null || isDefault) ? sample.fault() : failure;
      Dialect dialect = sample.rows().isEmpty() ? null : layOut(sample.rows());
      double fit = dialect == null ? -1 : fit(dialect);
      if (fit > bestFit) {
        best = dialect;
        bestFit = fit;
      }
    }
    if (best == null
        || (failure != null && !best.names().containsAll(wanted) && best.names().size() == 1)) {
      throw failure != null ? failure : new BadInputException(text.file().path() + " is empty");
    }
    return best;
  }

  private Dialect layOut(List<Row> rows) {
    List<String> given = options.names();
    int width = usualWidth(rows);
    int header = headerAmong(rows, given.isEmpty() ? wanted : Set.copyOf(given), width);
    List<String> found = header < 0 ? List.of() : rows.get(header).fields();
    if (!given.isEmpty()
        && (header < 0 || !found.containsAll(wanted) || !given.containsAll(filled(found)))) {
      return withoutHeader(rows, width);
    }
    header = header >= 0 ? header : firstFull(rows, width);
    Row heading = rows.get(header);
    List<Row> data = rows.subList(header + 1, rows.size());
    List<String> names = asWanted(heading.fields());
    if (hasRowNames(heading, data)) {
      names.add(0, "");
    }
    List<Row> junk = rows.subList(0, header);
    return new Dialect(
        heading.syntax(),
        List.copyOf(names),
        heading.fields(),
        junk,
        true,
        heading.nextLine(),
        data);
  }

  /**
   * Spells a name as the wanted one that it differs from only in case, if nothing else could be
   * meant.
   */
  private List<String> asWanted(List<String> heading) {
    List<String> names = new ArrayList<>(heading);
    Set<String> absent = new HashSet<>(wanted);
    heading.forEach(absent::remove);
    for (String name : options.rules().readsFilesPlainly() ? Set.<String>of() : absent) {
      List<String> alike = heading.stream().filter(name::equalsIgnoreCase).toList();
      if (alike.size() == 1 && wanted.stream().filter(name::equalsIgnoreCase).count() == 1) {
        names.set(heading.indexOf(alike.get(0)), name);
      }
    }
    return names;
  }

  private Dialect withoutHeader(List<Row> rows, int width) {
    List<String> names = options.namesOf(width, wanted, text.file().path());
    int first = firstFull(rows, names.size());
    while (first > 0 && isSparseRow(rows.get(first - 1), names.size())) {
      first--;
    }
    long line = first == 0 ? text.line() : rows.get(first).text().line();
    List<Row> data = rows.subList(first, rows.size());
    return new Dialect(
        rows.get(0).syntax(), names, names, rows.subList(0, first), false, line, data);
  }

  /** A row with one value looks like a padded title, but a title is text, and comes first. */
  private boolean isSparseRow(Row row, int width) {
    return !options.rules().readsFilesPlainly()
        && row.size() == width
        && (row.filled() > 1 || !Double.isNaN(Cells.number(row.fields().get(0))));
  }

  /**
   * R's write.table starts each row with its name, and has no heading for those. Unless they are
   * quoted, a comma or a space within a value is the likelier cause of an extra field.
   */
  private static boolean hasRowNames(Row heading, List<Row> data) {
    boolean mayBeBare = heading.size() > 1 && heading.syntax().separator().isBlank();
    Set<String> rowNames = new HashSet<>();
    boolean overflows = false;
    for (Row row : data) {
      if (row.size() != heading.size() + 1
          || !(mayBeBare || (heading.startsQuoted() && row.startsQuoted()))
          || !rowNames.add(row.fields().get(0))) {
        return false;
      }
      overflows |= row.filled() > heading.size();
    }
    return overflows;
  }

  /** The first record with the most of these names, or -1 if none has any. */
  private static int headerAmong(List<Row> rows, Set<String> names, int width) {
    int header = -1;
    int most = 0;
    for (int i = 0; i < Math.min(rows.size(), MOST_JUNK) && most <= 2 * names.size(); i++) {
      int found = countAmong(rows.get(i).fields(), names);
      // A title may mention a column too.
      int score = found == 0 ? 0 : 2 * found + (isFull(rows.get(i), width) ? 1 : 0);
      if (score > most) {
        header = i;
        most = score;
      }
    }
    return header;
  }

  private static int countAmong(List<String> fields, Set<String> names) {
    Set<String> found = new HashSet<>(fields);
    found.retainAll(names);
    return found.size();
  }

  private static int firstFull(List<Row> rows, int width) {
    for (int i = 0; i < Math.min(rows.size(), MOST_JUNK); i++) {
      if (isFull(rows.get(i), width)) {
        return i;
      }
    }
    return 0;
  }

  /** A title has few fields, or is one field that a spreadsheet padded with empty ones. */
  private static boolean isFull(Row row, int width) {
    return 2 * row.size() > width && (width <= 2 || filled(row.fields()).size() > 1);
  }

  private static List<String> filled(List<String> fields) {
    return fields.stream().filter(field -> !field.isEmpty()).toList();
  }

  /** The commonest size, and of several the largest. */
  private static int usualWidth(List<Row> rows) {
    Map<Integer, Integer> counts = new HashMap<>();
    int usual = 0;
    int most = 0;
    for (Row row : rows) {
      int count = counts.merge(row.size(), 1, Integer::sum);
      if (count > most || (count == most && row.size() > usual)) {
        usual = row.size();
        most = count;
      }
    }
    return usual;
  }

  /** Finding the wanted names counts most, then rows that fit, and then having several columns. */
  private double fit(Dialect dialect) {
    List<Row> sample = dialect.sample();
    int width = dialect.names().size();
    double named =
        wanted.isEmpty() ? 0 : (double) countAmong(dialect.names(), wanted) / wanted.size();
    double regular =
        sample.isEmpty()
            ? 1
            : (double) sample.stream().filter(row -> dialect.fits(row.size(), row.filled())).count()
                / sample.size();
    // Without a header, a separator that fits no row should still give the most telling error.
    boolean splits = width > 1 && (sample.isEmpty() || sample.get(sample.size() / 2).size() > 1);
    // With no name to go by, a lone column's heading is not to be taken for a title.
    splits &= !wanted.isEmpty() || !dialect.hasHeader() || dialect.junk().isEmpty();
    return 4 * named
        + regular
        + (width == 1 && named == 1 ? 0.5 : splits ? 1 : 0)
        - (dialect.syntax().splitsOnRuns() || halvesSeparator(dialect) ? 0.25 : 0);
  }

  /** A header such as {@code a::b} also splits at each colon, with unnamed columns between. */
  private static boolean halvesSeparator(Dialect dialect) {
    List<String> names = dialect.names();
    return dialect.syntax().separator().equals(":")
        && names.size() > 2
        && names.get(1).isEmpty()
        && !names.get(2).isEmpty();
  }
}
