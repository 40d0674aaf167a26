package dev.lockstep.files.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.model.internal.Cells;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * How a delimited file is laid out, as its first lines show. It decides nothing about types.
 *
 * @param names empty for a column that has none
 * @param skipped how many records precede the header or, without one, the data
 * @param sample the first rows of data
 */
record Dialect(
    char separator, List<String> names, int skipped, boolean hasHeader, List<List<String>> sample) {
  /** Where two fit equally well the earlier wins, since commas also occur within numbers. */
  private static final String SEPARATORS = "\t;|,\u0001^~: ";

  private static final int SAMPLE_RECORDS = 2000;
  private static final int MOST_JUNK = 200;

  static Dialect find(TextFile file, String text, ReadOptions options, List<String> expected) {
    String candidates = options.separator() == null ? SEPARATORS : options.separator().toString();
    Set<String> wanted = new HashSet<>(expected);
    Dialect best = null;
    double bestFit = -1;
    BadInputException failure = null;
    for (int i = 0; i < candidates.length(); i++) {
      char separator = candidates.charAt(i);
      if (text.indexOf(separator) < 0 && separator != ',' && candidates.length() > 1) {
        continue;
      }
      List<List<String>> records = new ArrayList<>();
      try (DelimitedRecords reader =
          new DelimitedRecords(file, new StringReader(text), separator)) {
        for (List<String> each = reader.next();
            each != null && records.size() < SAMPLE_RECORDS;
            each = reader.next()) {
          records.add(each.stream().map(Cells::strip).map(Cells::composed).toList());
        }
      } catch (BadInputException e) {
        // The sample may end within quotes. A real fault is met again when the file is read.
        failure = failure == null || separator == ',' ? e : failure;
      }
      Dialect dialect = records.isEmpty() ? null : of(separator, records, options, wanted);
      if (dialect != null && dialect.fit(wanted) > bestFit) {
        best = dialect;
        bestFit = dialect.fit(wanted);
      }
    }
    if (best == null
        || (failure != null && !best.names().containsAll(wanted) && best.names().size() == 1)) {
      throw failure != null ? failure : new BadInputException(file.path() + " is empty");
    }
    return best;
  }

  /** Whether a row has a field for each named column, and nothing beyond the last column. */
  boolean fits(List<String> row) {
    if (row.size() == names.size()) {
      return true;
    }
    List<String> longer = row.size() > names.size() ? row : names;
    return longer.subList(Math.min(row.size(), names.size()), longer.size()).stream()
        .allMatch(String::isBlank);
  }

  private static Dialect of(
      char separator, List<List<String>> records, ReadOptions options, Set<String> wanted) {
    List<String> given = options.names();
    int header = headerAmong(records, given.isEmpty() ? wanted : Set.copyOf(given));
    int width = usualWidth(records);
    if (!given.isEmpty()
        && (header < 0
            || !records.get(header).containsAll(wanted)
            || !given.containsAll(filled(records.get(header))))) {
      // Rows to predict may lack the label.
      boolean unlabelled =
          Collections.disjoint(wanted, options.labels())
              && width == given.size() - options.labels().size();
      List<String> names =
          given.stream().filter(name -> !unlabelled || !options.labels().contains(name)).toList();
      int first = firstFull(records, names.size());
      return new Dialect(separator, names, first, false, records.subList(first, records.size()));
    }
    header = header >= 0 ? header : firstFull(records, width);
    return new Dialect(
        separator, records.get(header), header, true, records.subList(header + 1, records.size()));
  }

  /** The first record with the most of the wanted names, or -1 if none has any. */
  private static int headerAmong(List<List<String>> records, Set<String> wanted) {
    int width = usualWidth(records);
    int header = -1;
    long most = 0;
    for (int i = 0; i < Math.min(records.size(), MOST_JUNK); i++) {
      long found = records.get(i).stream().distinct().filter(wanted::contains).count();
      // A title may mention a column too.
      long score = found == 0 ? 0 : 2 * found + (isFull(records.get(i), width) ? 1 : 0);
      if (score > most) {
        header = i;
        most = score;
      }
    }
    return header;
  }

  private static int firstFull(List<List<String>> records, int width) {
    return IntStream.range(0, Math.min(records.size(), MOST_JUNK))
        .filter(i -> isFull(records.get(i), width))
        .findFirst()
        .orElse(0);
  }

  /** A title has few fields, or is one field that a spreadsheet padded with empty ones. */
  private static boolean isFull(List<String> record, int width) {
    return 2 * record.size() > width && (filled(record).size() > 1 || width <= 2);
  }

  private static List<String> filled(List<String> record) {
    return record.stream().filter(field -> !field.isEmpty()).toList();
  }

  private static int usualWidth(List<List<String>> records) {
    return records.stream()
        .collect(Collectors.groupingBy(List::size, Collectors.counting()))
        .entrySet()
        .stream()
        .max(Map.Entry.<Integer, Long>comparingByValue().thenComparing(Map.Entry.comparingByKey()))
        .orElseThrow()
        .getKey();
  }

  /** Finding the wanted names counts most, then rows that fit, and then having several columns. */
  private double fit(Set<String> wanted) {
    double named =
        wanted.isEmpty()
            ? 0
            : (double) names.stream().distinct().filter(wanted::contains).count() / wanted.size();
    double regular =
        sample.isEmpty() ? 1 : (double) sample.stream().filter(this::fits).count() / sample.size();
    // Without a header, a separator that fits no row should still give the most telling error.
    double split =
        Math.min(
                    names.size(),
                    sample.isEmpty() ? names.size() : sample.get(sample.size() / 2).size())
                > 1
            ? 1
            : 0;
    return 4 * named
        + regular
        + (names.size() == 1 && named == 1 ? 0.5 : split)
        - (separator == ' ' ? 0.25 : 0);
  }
}
