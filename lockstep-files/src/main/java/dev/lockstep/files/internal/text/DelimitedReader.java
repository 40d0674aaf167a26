package dev.lockstep.files.internal.text;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.ChunkReader.Findings;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Values;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Reads a CSV file or one of its kin. Every cell keeps its text, so no guess can change it. */
final class DelimitedReader implements TableReader {
  /** What pandas calls an index that it has saved and read again. */
  private static final String SAVED_INDEX = "Unnamed: 0";

  private final TextFile file;
  private final Dialect dialect;
  private final boolean plainly;
  private final List<String> expected;
  private final DelimitedBlocks blocks;
  private final DecimalMarks marks;
  private int[] columns = {};
  private @Nullable DelimitedParser parser;
  private boolean failed;

  /** Takes over the buffer. */
  DelimitedReader(TextBuffer buffer, ReadOptions options, List<String> expected) {
    TextBlock firstLines = Sample.firstLines(buffer);
    file = firstLines.file();
    dialect = new DialectSniffer(firstLines, options, expected).find();
    plainly = options.rules().readsFilesPlainly();
    this.expected = expected;
    blocks = new DelimitedBlocks(buffer, dialect);
    marks = new DecimalMarks(file, dialect, options);
  }

  @Override
  public List<String> names() {
    return dialect.names();
  }

  @Override
  public List<String> inputs() {
    return names().stream().filter(name -> !isUnnamed(name)).toList();
  }

  @Override
  public boolean parsesText() {
    return true;
  }

  @Override
  public String advice() {
    return dialect.hasHeader()
        ? " If the file has no header, list its columns in data.names; if they are split wrongly, set data.separator."
        : "";
  }

  @Override
  public void select(int[] columns) {
    this.columns = columns.clone();
    parser = new DelimitedParser(file, dialect, this.columns, plainly);
  }

  @Override
  public @Nullable Supplier<Chunk> next() {
    try {
      DelimitedBlocks.Block block = failed ? null : blocks.next();
      return block == null ? null : () -> withNumbers(requireNonNull(parser).parse(block));
    } catch (BadInputException e) {
      // As a task, it takes its turn after the faults of earlier rows.
      failed = true;
      return () -> {
        throw e;
      };
    }
  }

  @Override
  public double progress() {
    return blocks.progress();
  }

  @Override
  public Findings finish() {
    List<Notice> remarks = new ArrayList<>();
    if (!dialect.junk().isEmpty()) {
      TextBlock first = dialect.junk().get(0).text();
      String text = ByteSearch.text(first.bytes(), ByteSearch.range(first.from(), first.to()));
      String skipped =
          file.where(first.line()) + ": skipped " + Spelling.count(dialect.junk().size(), "line");
      remarks.add(
          Notice.info(skipped + " above the data, starting " + Spelling.quote(text.strip())));
    }
    for (int column = 0; column < names().size(); column++) {
      if (isUnnamed(names().get(column)) && isLeftOutWithValues(column)) {
        String place = file.path() + ": column " + (column + 1);
        remarks.add(Notice.info(place + " has no name, and is left out"));
      }
    }
    remarks.addAll(requireNonNull(parser).remarks());
    return marks.finish(remarks);
  }

  @Override
  public void close() {
    blocks.close();
    marks.close();
  }

  private Chunk withNumbers(Chunk text) {
    List<Values> read = new ArrayList<>(columns.length);
    for (int i = 0; i < columns.length; i++) {
      read.add(marks.read(columns[i], text.column(i), text.places()));
    }
    return text.with(read);
  }

  private boolean isUnnamed(String name) {
    return name.isEmpty() || (!plainly && name.startsWith(SAVED_INDEX) && !expected.contains(name));
  }

  private boolean isLeftOutWithValues(int column) {
    return Arrays.stream(columns).noneMatch(selected -> selected == column)
        && dialect.sample().stream()
            .anyMatch(row -> column < row.filled() && !row.fields().get(column).isEmpty());
  }
}
