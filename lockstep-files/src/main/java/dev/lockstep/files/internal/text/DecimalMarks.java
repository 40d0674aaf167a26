package dev.lockstep.files.internal.text;

import dev.lockstep.files.internal.text.MarkEvidence.Ambiguous;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.ChunkReader.Doubt;
import dev.lockstep.jobs.internal.table.ChunkReader.Findings;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.model.internal.cells.Dictionary;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.cells.Numeral;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Reads the numbers in a delimited file's text. A column's decimal mark, as in {@link Notation}, is
 * the one that was given, or else saved, or else the one that the file shows. Any number of threads
 * may use it.
 */
final class DecimalMarks implements AutoCloseable {
  private static final String POINT = ".";
  private static final String COMMA = ",";
  private static final String BOTH = ".,";
  private static final String UNKNOWN = "";

  private final TextFile file;
  private final List<String> names;
  private final String separator;
  private final ReadOptions options;
  private final MarkLookahead lookahead;
  private final Map<Integer, String> inferred = new ConcurrentHashMap<>();

  /** By column, of the rows that have been read. */
  private final Map<Integer, MarkEvidence> shown = new TreeMap<>();

  DecimalMarks(TextFile file, Dialect dialect, ReadOptions options) {
    this.file = file;
    this.options = options;
    names = dialect.names();
    separator = dialect.syntax().separator();
    lookahead = new MarkLookahead(file, dialect, options.rules().readsFilesPlainly());
  }

  /** The same rows, with a {@link Numeral} for each number that is not plainly written. */
  Values read(int column, Values text, RowLocations places) {
    @Nullable NumberText[] numbers = new NumberText[text.dictionary().size()];
    MarkEvidence evidence = MarkEvidence.of(text, places, numbers);
    synchronized (shown) {
      shown.computeIfAbsent(column, key -> new MarkEvidence()).add(evidence);
    }
    boolean regroups = evidence.withPoint != null && !pointIsDecimal(column);
    if (!regroups && !evidence.hasNumerals) {
      return text;
    }
    List<Object> cells = new ArrayList<>(numbers.length);
    for (int code = 0; code < numbers.length; code++) {
      String written = (String) text.dictionary().get(code);
      NumberText number = numbers[code];
      cells.add(number == null ? written : cell(column, written, number));
    }
    return respelt(column, text, cells, regroups);
  }

  /** What has been found of the columns, once all their rows have been read. */
  Findings finish(List<Notice> remarks) {
    Map<String, String> marks = new HashMap<>();
    Map<String, Doubt> doubts = new HashMap<>();
    synchronized (shown) {
      MarkEvidence all = MarkEvidence.ofNumbersFirst(shown.values());
      MarkEvidence respelling = againstSavedMarks();
      shown.forEach(
          (column, own) -> {
            String mark = finalMark(column, own, all);
            if (!mark.equals(UNKNOWN)) {
              marks.put(names.get(column), mark);
            }
            if (options.decimal() == null && !options.rules().readsFilesPlainly()) {
              doubt(column, mark, own, respelling)
                  .ifPresent(doubt -> doubts.put(names.get(column), doubt));
            }
          });
    }
    return new Findings(remarks, marks, doubts);
  }

  @Override
  public void close() {
    lookahead.close();
  }

  private Object cell(int column, String text, NumberText number) {
    if (number.isAmbiguous()) {
      boolean hasComma = text.indexOf(',') >= 0;
      if (!hasComma && pointIsDecimal(column)) {
        return new Numeral(text, number.withPoint());
      }
      return new Numeral(
          text,
          switch (markOf(column)) {
            case UNKNOWN -> Double.NaN;
            case POINT -> number.withPoint();
            default -> number.withComma();
          });
    }
    boolean isNumeral =
        NumberText.isDressed(text) || (Double.isNaN(number.withPoint()) && pointsMayGroup(column));
    return isNumeral ? new Numeral(text, number.value()) : text;
  }

  /** With these cells as its dictionary. To regroup is to add the plain decimals like 1.234. */
  private Values respelt(int column, Values text, List<Object> cells, boolean regroups) {
    int[] codes = new int[text.size()];
    long[] bits = new long[text.mayHoldNumbers() ? text.size() : 0];
    Map<Long, Integer> regrouped = new HashMap<>();
    for (int row = 0; row < codes.length; row++) {
      codes[row] = text.code(row);
      if (regroups && MarkEvidence.isAmbiguous(text, row)) {
        long digits = text.bits(row);
        if (regrouped.putIfAbsent(digits, cells.size()) == null) {
          double value = markOf(column).equals(UNKNOWN) ? Double.NaN : (double) digits;
          cells.add(new Numeral(String.valueOf(text.cell(row)), value));
        }
        codes[row] = regrouped.getOrDefault(digits, Values.MISSING);
      } else if (Values.isNumber(codes[row])) {
        bits[row] = text.bits(row);
      }
    }
    return new Values(codes.length, codes, bits, new Dictionary(cells));
  }

  /** Whether {@code 1.234} is a little over one. Between commas, that takes no looking ahead. */
  private boolean pointIsDecimal(int column) {
    if (separator.equals(",") && settled(column) == null) {
      return true;
    }
    String mark = markOf(column);
    // Semicolons are what spreadsheets use where the comma is the decimal mark.
    return mark.equals(UNKNOWN) ? !separator.equals(";") : !mark.equals(COMMA);
  }

  /** Whether {@code 1.234.567} is a number, rather than a version or an address. */
  private boolean pointsMayGroup(int column) {
    if (options.rules().readsFilesPlainly()) {
      return !pointIsDecimal(column);
    }
    return COMMA.equals(settled(column)) || (options.decimal() == null && !separator.equals(","));
  }

  private String markOf(int column) {
    String settled = settled(column);
    return settled != null
        ? settled
        : inferred.computeIfAbsent(column, key -> markShownBy(lookahead.evidenceFor(column)));
  }

  private @Nullable String settled(int column) {
    return options.decimal() != null ? options.decimal().toString() : saved(column);
  }

  private @Nullable String saved(int column) {
    return options.notation().decimals().get(names.get(column));
  }

  private String markShownBy(MarkEvidence evidence) {
    if (!evidence.showsOne()) {
      return UNKNOWN;
    }
    return evidence.point ? POINT : separator.equals(",") ? BOTH : COMMA;
  }

  private String finalMark(int column, MarkEvidence own, MarkEvidence all) {
    String settled = settled(column);
    if (settled != null) {
      return settled;
    } else if (own.point && own.comma) {
      return separator.equals(",") ? BOTH : UNKNOWN;
    }
    String mark = inferred.getOrDefault(column, markShownBy(own.showsAny() ? own : all));
    return mark.equals(UNKNOWN) && own.withPoint != null && pointIsDecimal(column) ? POINT : mark;
  }

  /** The marks of the columns that show only the other one than was saved for them. */
  private MarkEvidence againstSavedMarks() {
    MarkEvidence against = new MarkEvidence();
    shown.forEach(
        (column, own) -> {
          String saved = saved(column);
          if (saved != null && own.showsOne() && saved.equals(POINT) != own.point) {
            against.add(own);
          }
        });
    return against;
  }

  /** {@code respelling} is what {@link #againstSavedMarks} gives. */
  private Optional<Doubt> doubt(
      int column, String mark, MarkEvidence own, MarkEvidence respelling) {
    boolean saved = saved(column) != null;
    if (own.showsAny()) {
      String reason =
          saved
              ? "the column's other numbers have another decimal mark than in training"
              : "the column's other numbers do not agree on which";
      return contradicted(mark, own, own).map(value -> doubt(column, value, reason, true));
    } else if (saved) {
      String reason = "the other columns have another decimal mark than in training";
      return contradicted(mark, own, respelling).map(value -> doubt(column, value, reason, true));
    }
    return Optional.ofNullable(own.withPoint != null ? own.withPoint : own.withComma)
        .map(value -> doubt(column, value, "the table's files do not agree on which", false));
  }

  private Doubt doubt(int column, Ambiguous value, String reason, boolean contradicted) {
    String place = file.where(value.line()) + ", column " + Spelling.quote(names.get(column));
    String problem = " could have a decimal mark or a thousands separator, and " + reason;
    String advice = ". Set data.decimal to \".\" or \",\".";
    return new Doubt(place + ": " + Spelling.quote(value.text()) + problem + advice, contradicted);
  }

  /** One of a column's {@code own} values that was read in a way that the evidence is against. */
  private static Optional<Ambiguous> contradicted(
      String mark, MarkEvidence own, MarkEvidence evidence) {
    boolean against =
        switch (mark) {
          case POINT -> evidence.comma;
          case UNKNOWN -> evidence.point && evidence.comma;
          default -> evidence.point;
        };
    if (own.withPoint != null && (mark.equals(BOTH) ? evidence.groupingPoint : against)) {
      return Optional.of(own.withPoint);
    }
    return Optional.ofNullable(against ? own.withComma : null);
  }
}
