package dev.lockstep.files.internal;

import de.siegmar.fastcsv.writer.CsvWriter;
import de.siegmar.fastcsv.writer.LineDelimiter;
import dev.lockstep.jobs.internal.table.TableFormat;
import dev.lockstep.model.internal.Cells;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collection;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;

/** Writes CSV or TSV in UTF-8, gzipped if the name says so. */
final class DelimitedSink implements TableFormat.Sink {
  private static final Pattern FORMULA = Pattern.compile("[\t\r]|\\s*[-+=@]");
  private static final Pattern NUMBER =
      Pattern.compile(" *[-+][\\d.,]*\\d\\.?([eE][-+]?\\d+)?%? *");

  private final CsvWriter writer;
  private final boolean raw;
  private boolean closed;

  DelimitedSink(Path draft, String fileName, Collection<String> names, boolean raw) {
    this.raw = raw;
    String name = fileName.toLowerCase(Locale.ROOT);
    try {
      OutputStream out = Files.newOutputStream(draft);
      writer =
          CsvWriter.builder()
              .fieldSeparator(name.matches(".*\\.tsv(\\.gz)?") ? '\t' : ',')
              .lineDelimiter(LineDelimiter.LF)
              .build(name.endsWith(".gz") ? new GZIPOutputStream(out) : out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    writer.writeRecord(names.stream().map(this::field).toList());
  }

  @Override
  public void add(@Nullable Object[] cells) {
    writer.writeRecord(Arrays.stream(cells).map(this::field).toList());
  }

  @Override
  public void finish() {
    close();
  }

  @Override
  public void close() {
    if (closed) {
      return;
    }
    closed = true;
    try {
      writer.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A leading apostrophe keeps a spreadsheet from running text as a formula. */
  private String field(@Nullable Object cell) {
    if (!(cell instanceof String text)) {
      return cell == null ? "" : Cells.text(cell);
    }
    return !raw && FORMULA.matcher(text).lookingAt() && !NUMBER.matcher(text).matches()
        ? "'" + text
        : text;
  }
}
