package dev.lockstep.files.internal.text;

import com.fasterxml.jackson.core.io.NumberOutput;
import dev.lockstep.jobs.internal.table.TableFormat;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Values;
import java.io.BufferedOutputStream;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Locale;
import java.util.regex.Pattern;
import org.apache.commons.io.FilenameUtils;
import org.apache.commons.io.function.Uncheck;

/** Writes CSV or TSV in UTF-8, compressed if the name says so. */
final class DelimitedSink implements TableFormat.Sink {
  private static final Pattern FORMULA = Pattern.compile("[\t\r]|\\s*[-+=@]");
  private static final Pattern NUMBER =
      Pattern.compile(" *[-+][\\d.,]*\\d\\.?([eE][-+]?\\d+)?%? *");

  private final OutputStream out;
  private final char separator;
  private final boolean raw;
  private boolean closed;

  DelimitedSink(Path draft, String fileName, Collection<String> names, boolean raw) {
    this.raw = raw;
    String name = fileName.toLowerCase(Locale.ROOT);
    TextCodec compression = TextCodec.withExtension(FilenameUtils.getExtension(name));
    String inner = compression == TextCodec.NONE ? name : FilenameUtils.removeExtension(name);
    separator = inner.endsWith(".tsv") ? '\t' : ',';
    out =
        Uncheck.get(
            () -> compression.writing(new BufferedOutputStream(Files.newOutputStream(draft))));
    StringBuilder header = new StringBuilder();
    for (String each : names) {
      appendText(each, header);
      header.append(separator);
    }
    header.setCharAt(header.length() - 1, '\n');
    appending(header).run();
  }

  @Override
  public Runnable prepare(Chunk rows) {
    Values[] columns = rows.columns().toArray(Values[]::new);
    StringBuilder text = new StringBuilder(16 * rows.rows() * columns.length);
    for (int row = 0; row < rows.rows(); row++) {
      appendRow(columns, row, text);
    }
    return appending(text);
  }

  @Override
  public void finish() {
    close();
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      Uncheck.run(out::close);
    }
  }

  private Runnable appending(StringBuilder text) {
    byte[] bytes = text.toString().getBytes(StandardCharsets.UTF_8);
    return () -> Uncheck.run(() -> out.write(bytes));
  }

  private void appendRow(Values[] columns, int row, StringBuilder text) {
    for (int i = 0; i < columns.length; i++) {
      Values column = columns[i];
      int code = column.code(row);
      if (code == Values.DOUBLE) {
        appendDouble(Double.longBitsToDouble(column.bits(row)), text);
      } else if (Values.scaleOf(code) == 0) {
        text.append(column.bits(row));
      } else if (code != Values.MISSING) {
        appendText(String.valueOf(column.cell(row)), text);
      }
      text.append(i == columns.length - 1 ? '\n' : separator);
    }
  }

  /** The fewest digits that give the number back, with no exponent. */
  private static void appendDouble(double value, StringBuilder text) {
    // Adding zero drops the sign of a negative one.
    String digits = NumberOutput.toString(value + 0.0, true);
    int exponent = digits.indexOf('E');
    if (exponent < 0) {
      text.append(digits.endsWith(".0") ? digits.substring(0, digits.length() - 2) : digits);
    } else if (value > 0 && value < 1) {
      // Small probabilities are too common for BigDecimal.
      int zeros = Integer.parseInt(digits.substring(exponent + "E-".length())) - 1;
      text.append("0.").append("0".repeat(zeros)).append(digits.charAt(0));
      text.append(digits.startsWith("0E", 2) ? "" : digits.substring(2, exponent));
    } else {
      text.append(Cells.text(new BigDecimal(digits)));
    }
  }

  private void appendText(String cell, StringBuilder text) {
    // A leading apostrophe keeps a spreadsheet from running text as a formula.
    String field = !raw && isFormula(cell) ? "'" + cell : cell;
    boolean startsLine = text.isEmpty() || text.charAt(text.length() - 1) == '\n';
    if (needsQuotes(field) || (startsLine && field.startsWith("#"))) {
      text.append('"').append(field.replace("\"", "\"\"")).append('"');
    } else {
      text.append(field);
    }
  }

  private static boolean isFormula(String text) {
    return !text.isEmpty()
        && !Character.isLetterOrDigit(text.charAt(0))
        && FORMULA.matcher(text).lookingAt()
        && !NUMBER.matcher(text).matches();
  }

  private boolean needsQuotes(String field) {
    for (int i = 0; i < field.length(); i++) {
      char c = field.charAt(i);
      if (c == separator || c == '"' || c == '\n' || c == '\r') {
        return true;
      }
    }
    return false;
  }
}
